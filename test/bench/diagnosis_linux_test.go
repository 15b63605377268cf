package bench

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"podtriage/test/testlab"
)

// BenchmarkFirstDiagnosis gives the worst time from the start of a default run to its first
// diagnosis in NDJSON. The fault is standing: clients wait for a server that accepts nobody.
func BenchmarkFirstDiagnosis(b *testing.B) {
	const address, clients = "127.0.0.1:8080", 20
	healthy := testlab.NewHealthyPod(b)
	network := healthy.Network
	pod := testlab.NewPod(b, testlab.Command{
		Program: testlab.Build(b, "./test/testdata/sickapp"), Args: []string{"-stuck", ":8080", "-backlog", "128"},
		Env: healthy.Env, Net: network.Client,
	})
	testlab.Eventually(b, "the app to listen", func() bool { return strings.Contains(pod.Init.Stdout(), "ready") })
	for range clients {
		network.Client.Do(b, func() error {
			conn, err := new(net.Dialer).DialContext(b.Context(), "tcp", address)
			if err != nil {
				return err
			}
			b.Cleanup(func() { _ = conn.Close() })
			_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: app\r\n\r\n")
			return err
		})
	}
	command := testlab.Command{Program: testlab.Podtriage(b), Pod: pod, Env: healthy.Env, Args: []string{"-o", "ndjson"}}
	var worst time.Duration
	for b.Loop() {
		began := time.Now()
		run := testlab.Start(b, command)
		diagnosed := func() bool { return strings.Contains(run.Stdout(), `"event":"diagnosis"`) }
		testlab.Eventually(b, "a diagnosis", func() bool { return diagnosed() || run.Ended() })
		worst = max(worst, time.Since(began))
		if !diagnosed() {
			b.Fatalf("no diagnosis in %s", run.Stdout())
		}
		run.Wait(b)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(worst.Seconds(), "first-diagnosis-s")
}
