package hotspot

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

func TestEachJavaNamesThePlantedMethods(t *testing.T) {
	t.Parallel()
	if !testlab.Isolate(t) {
		return
	}
	classes := compile(t)
	for i, java := range javas(t) {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			a := startJava(t, java, classes, "Planted", "busy")
			var byMethod map[string][]reader.Thread
			testlab.Eventually(t, "each thread to get to its place", func() bool {
				byMethod = threadsByMethod(t, a)
				return hasPlantedActivities(t, byMethod)
			})
			wantPlantedLines(t, byMethod)
			wantCycle(t, byMethod["transfer"])
			wantCycle(t, byMethod["reserve"])
			if held := byMethod["awaitNotice"][0].Holds; len(held) != 0 {
				t.Errorf("a thread in Object.wait holds %v", held)
			}
			name, _ := a.target(true).Process.ReadFile(fmt.Sprintf("task/%d/comm", byMethod["compute"][0].OSThread))
			if string(name) != "Thread-0\n" {
				t.Errorf("the thread that computes is the kernel's %q", name)
			}
			a.wantUnharmed(t)
			if left := a.files(".attach_pid*"); left != nil {
				t.Errorf("left %v behind", left)
			}

			withNoFile := startJava(t, java, classes, "-XX:+PerfDisableSharedMem", "Planted", "0")
			if len(threadsByMethod(t, withNoFile)["main"]) != 1 || withNoFile.files("hsperfdata_*/*") != nil {
				t.Error("a JVM with no hsperfdata file gave no dump")
			}
			withNoFile.wantUnharmed(t)
		})
	}
}

// threadsByMethod takes a dump, and sorts its threads by their innermost method of the app's own.
func threadsByMethod(t *testing.T, a app) map[string][]reader.Thread {
	r, err := Open(t.Context(), a.target(true))
	must(t, err)
	defer r.Close()
	t.Log("Java", r.Info().Version)
	sample, err := r.Sample(t.Context(), nil)
	must(t, err)
	byMethod := map[string][]reader.Thread{}
	for _, thread := range sample.Threads {
		method := strings.TrimPrefix(ownFrame(thread).Function, "Planted.")
		byMethod[method] = append(byMethod[method], thread)
	}
	return byMethod
}

func ownFrame(thread reader.Thread) record.Frame {
	for _, frame := range thread.Frames {
		if frame.File == "Planted.java" {
			return frame
		}
	}
	return record.Frame{}
}

func hasPlantedActivities(t *testing.T, byMethod map[string][]reader.Thread) bool {
	for method, want := range map[string]record.Activity{
		"compute": record.ActivityRunning, "backOff": record.ActivitySleep, "callPeer": record.ActivityNetwork,
		"takeFromPool": record.ActivityPool, "awaitNotice": record.ActivityPool,
		"transfer": record.ActivityLock, "reserve": record.ActivityLock,
		"": record.ActivityIdle,
	} {
		threads := byMethod[method]
		if threads == nil || slices.ContainsFunc(threads, func(thread reader.Thread) bool { return thread.Activity != want }) {
			t.Logf("%q is not yet %s: %+v", method, want, threads)
			return false
		}
	}
	reading := func(f record.Frame) bool { return strings.HasSuffix(f.Function, "InputStream.read") }
	return len(byMethod["transfer"]) == 2 && len(byMethod["reserve"]) == 2 && slices.ContainsFunc(byMethod["callPeer"][0].Frames, reading)
}

func wantPlantedLines(t *testing.T, byMethod map[string][]reader.Thread) {
	source, err := os.ReadFile("testdata/Planted.java")
	must(t, err)
	lines := strings.Split(string(source), "\n")
	for _, method := range []string{"backOff", "callPeer", "takeFromPool", "awaitNotice", "transfer", "reserve"} {
		if line := ownFrame(byMethod[method][0]).Line; !strings.HasSuffix(lines[line-1], "// "+method+" waits here") {
			t.Errorf("%s is at line %d", method, line)
		}
	}
}

func wantCycle(t *testing.T, sides []reader.Thread) {
	t.Helper()
	if !slices.Contains(sides[0].Holds, sides[1].WaitsFor) || !slices.Contains(sides[1].Holds, sides[0].WaitsFor) {
		t.Errorf("each side must hold what the other waits for: %+v", sides)
	}
}

func FuzzDump(f *testing.F) {
	f.Add("Full thread dump OpenJDK:\n\n\"a\" #1 prio=5 tid=0x1 nid=0x2f\n   java.lang.Thread.State: WAITING (parking)\n" +
		"\tat A$$Lambda/0x1.run(m@1/A.java:7)\n\t- parking to wait for  <0x10> (a java.util.concurrent.locks.ReentrantLock$FairSync)\n\n" +
		"\"b\":\n  waiting for ownable synchronizer 0x20,\n  which is held by \"a\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		sample, _ := parseDump(strings.NewReader(text))
		for _, thread := range sample.Threads {
			if len(thread.Frames) == 0 || len(thread.Frames) > reader.MaxFrames {
				t.Fatalf("a thread has %d frames", len(thread.Frames))
			}
		}
	})
}
