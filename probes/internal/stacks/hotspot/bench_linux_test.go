package hotspot

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"podtriage/test/testlab"
)

func TestMain(m *testing.M) { os.Exit(testlab.IsolateBenchmarks(m)) }

// pauseLine is in the log of Java 17 and later.
var pauseLine = regexp.MustCompile(`Safepoint "(?:PrintThreads|FindDeadlocks)".* Total: (\d+) ns`)

// BenchmarkJVMDump takes turns with jattach on a JVM with 200 threads, 30 calls deep. The pauses are the medians of the JVM's own log.
func BenchmarkJVMDump(b *testing.B) {
	jattach := testlab.NeedTool(b, "jattach")
	a := startJava(b, "java", compile(b), "-Xlog:safepoint:file=pauses", "Planted", "200")
	dumps := map[string]func(){
		"podtriage": func() {
			r, err := Open(b.Context(), a.target(true))
			must(b, err)
			_, err = r.Sample(b.Context(), nil)
			must(b, err)
		},
		"jattach": func() { must(b, exec.Command(jattach, strconv.Itoa(a.PID), "threaddump").Run()) },
	}
	pauses, logged := map[string][]time.Duration{}, 0
	for b.Loop() {
		for tool, dump := range dumps {
			dump()
			log, err := os.ReadFile(filepath.Join(a.tmp, "pauses"))
			must(b, err)
			var pause time.Duration
			for _, match := range pauseLine.FindAllSubmatch(log[logged:], -1) {
				pause += time.Duration(number(string(match[1])))
			}
			pauses[tool], logged = append(pauses[tool], pause), len(log)
		}
	}
	for tool, all := range pauses {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, "ms-pause-"+tool)
	}
	b.ReportMetric(0, "ns/op")
}
