package bench

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// BenchmarkLongWatch watches a web app that answers 20 requests a second, each in 30 ms.
func BenchmarkLongWatch(b *testing.B) {
	const (
		length             = 5 * time.Minute
		mostCores, mostMiB = 0.02, 25
	)
	healthy := testlab.NewHealthyPod(b)
	pod := testlab.NewPod(b, testlab.Command{
		Program: testlab.Build(b, "./test/testdata/sickapp"), Args: []string{"-serve", ":8080"},
		Env: healthy.Env, Net: healthy.Network.Client,
	})
	testlab.Eventually(b, "the app to listen", func() bool { return strings.Contains(pod.Init.Stdout(), "ready") })
	users := &http.Client{Transport: &http.Transport{DialContext: healthy.Network.Router.Dial}, Timeout: time.Second}
	go func() {
		for ticks := time.Tick(50 * time.Millisecond); b.Context().Err() == nil; <-ticks {
			if answer, err := users.Get("http://" + testlab.ClientIP + ":8080/slow/30ms"); err == nil {
				_ = answer.Body.Close()
			}
		}
	}()
	command := testlab.Command{Pod: pod, Env: healthy.Env, Args: []string{"app", "-d", length.String(), "-o", "json"}, Timeout: 2 * length}
	for b.Loop() {
		result, usage := testlab.Measure(b, command)
		report := verdict.Parse(b, result.Stdout)
		report.WantNoAlarm(b)
		if report.Measurements.Vitals.Waits.Listeners[0].Ended == 0 {
			b.Error("no request was seen")
		}
		cores, peak := usage.CPU.Seconds()/usage.Wall.Seconds(), mebibytes(usage.PeakBytes)
		b.ReportMetric(100*cores, "%core")
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric(float64(len(result.Stdout))/1024, "KiB-JSON")
		if cores > mostCores || peak > mostMiB {
			b.Errorf("took %.1f%% of a core and %.1f MiB", 100*cores, peak)
		}
	}
	b.ReportMetric(0, "ns/op")
}
