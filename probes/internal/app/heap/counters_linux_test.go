package heap

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"podtriage/probes/internal/shared/hsperfdata"
	"podtriage/test/testlab"
)

var (
	loggedPause     = regexp.MustCompile(`(?m)\) Pause .* ([0-9.]+ms)$`)
	loggedSafepoint = regexp.MustCompile(`Total: ([0-9]+) (ns)`)
)

func sumLogged(log []byte, line *regexp.Regexp) (sum time.Duration) {
	for _, match := range line.FindAllSubmatchIndex(log, -1) {
		took, _ := time.ParseDuration(string(line.Expand(nil, []byte("$1$2"), log, match)))
		sum += took
	}
	return sum
}

// By the JVM's own log, the app stood still for its pauses at least, and for its safepoints at most.
func TestPausesAgreeWithTheGCLog(t *testing.T) {
	java, classes := testlab.NeedTool(t, "java"), t.TempDir()
	if out, err := exec.Command(testlab.NeedTool(t, "javac"), "-d", classes, "testdata/Churn.java").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, collector := range []string{"Shenandoah", "Z", "G1", "Serial"} {
		saved := filepath.Join(classes, collector)
		const logging = "-Xlog:gc,gc+phases,safepoint"
		log, err := exec.Command(java, "-XX:+Use"+collector+"GC", "-Xmx128m", logging, "-cp", classes, "Churn", saved).Output()
		if err != nil {
			t.Fatalf("%s: %v: %s", collector, err, log)
		}
		got := collectorCounters(hsperfdata.Read(saved), time.Time{})
		pauses, safepoints := sumLogged(log, loggedPause), sumLogged(log, loggedSafepoint)
		if got == nil || pauses == 0 || got.collections == 0 {
			t.Fatalf("%s: counters %+v, and %v of pauses in the log", collector, got, pauses)
		}
		t.Logf("%s: paused for %v; the log has %v of pauses in %v of safepoints", collector, got.paused, pauses, safepoints)
		// The log also holds the time to write it, which a busy machine stretches.
		const slack = 50 * time.Millisecond
		if got.paused <= 0 || got.paused < pauses/2-slack || got.paused > safepoints+slack {
			t.Errorf("%s: that is not what the log says", collector)
		}
		if collector == "Shenandoah" && got.full > 0 {
			t.Errorf("%d of Shenandoah's concurrent phases count as full collections", got.full)
		}
	}
}
