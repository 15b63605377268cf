package cluster

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// With the server's own work, these requests take about 60% of a limit of 200m.
const (
	loadInterval = 20 * time.Millisecond
	loadRequest  = "GET /work/1750us HTTP/1.1\r\nHost: app\r\n\r\n"
	// loadConnections are used in turn, so that no request waits for the one before.
	loadConnections = 40
)

// openLoop is a client that sends on schedule, whatever is still unanswered.
type openLoop struct {
	mu    sync.Mutex
	sent  []time.Time
	waits []time.Duration
}

func startOpenLoop(b *testing.B, c *testlab.Cluster, pod string) *openLoop {
	address := c.PodIP(b, pod) + ":8080"
	l := &openLoop{}
	began := time.Now().Add(time.Second)
	for i := range loadConnections {
		var conn net.Conn
		testlab.Eventually(b, "the app to listen", func() bool {
			c.Node.Do(b, func() error {
				conn, _ = new(net.Dialer).DialContext(b.Context(), "tcp", address)
				return nil
			})
			return conn != nil
		})
		b.Cleanup(func() { _ = conn.Close() })
		go l.keepAsking(conn, began.Add(time.Duration(i)*loadInterval))
	}
	return l
}

func (l *openLoop) keepAsking(conn net.Conn, due time.Time) {
	answers := bufio.NewReader(conn)
	for ; ; due = due.Add(loadConnections * loadInterval) {
		time.Sleep(time.Until(due))
		_, _ = io.WriteString(conn, loadRequest) // a failure shows in the answer
		answer, err := http.ReadResponse(answers, nil)
		if err != nil {
			return
		}
		_ = answer.Body.Close()
		l.mu.Lock()
		l.sent = append(l.sent, due)
		l.waits = append(l.waits, time.Since(due))
		l.mu.Unlock()
	}
}

// p99Ms is of the requests that were due in a span of time.
func (l *openLoop) p99Ms(b *testing.B, from time.Time, span time.Duration) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	var waits []time.Duration
	for i, sent := range l.sent {
		if sent.After(from) && sent.Before(from.Add(span)) {
			waits = append(waits, l.waits[i])
		}
	}
	if due := int(span / loadInterval); len(waits) < due-1 {
		b.Fatalf("%d of %d requests were answered", len(waits), due)
	}
	slices.Sort(waits)
	return waits[len(waits)*99/100].Seconds() * 1000
}

// BenchmarkBesideABusyApp gives the p99 of an app at 60% of a 200m limit, before and during a default
// run. PODTRIAGE_BENCH_IMAGE may name an image in the lab that holds busybox and another podtriage.
func BenchmarkBesideABusyApp(b *testing.B) {
	const (
		quiet = 10 * time.Second
		// The container sleeps first, as the runtime's start of it is not ours to pace.
		command = "sleep 2; exec podtriage -o json"
		// margin takes in the process's start and its report.
		margin = 300 * time.Millisecond
	)
	c := testlab.NewRestrictedCluster(b)
	appImage := c.ImageWith(b, sickAppPackage)
	image := cmp.Or(os.Getenv("PODTRIAGE_BENCH_IMAGE"), c.ImageWith(b, "./cmd/podtriage"))
	for _, access := range []struct{ pod, custom string }{
		{"readable", testlab.SameUserAsApp},
		{"unreadable", `{"securityContext": {"runAsUser": 65532}}`},
	} {
		b.Run(access.pod, func(b *testing.B) {
			c.StartApps(b, testlab.App{
				Name: access.pod, Image: appImage, Command: []string{"sickapp", "-serve", ":8080"},
				Container: "resources: {limits: {cpu: 200m}}",
			})
			client := startOpenLoop(b, c, access.pod)
			for b.Loop() {
				quietFrom := time.Now().Add(2 * time.Second)
				time.Sleep(time.Until(quietFrom.Add(quiet)))
				result := c.Debug(b, testlab.Debug{
					Pod: access.pod, Target: "app", Custom: access.custom, Image: image, Program: "sh", Args: []string{"-c", command},
				})
				report := verdict.Parse(b, result.Stdout)
				run := report.Measurements
				took := time.Duration(run.ElapsedS * float64(time.Second))
				time.Sleep(time.Second) // for the last answers
				before := client.p99Ms(b, quietFrom, quiet)
				during := client.p99Ms(b, run.StartedAt.Add(-margin), took+2*margin)
				b.Logf("p99 %.1f ms before and %.1f ms during a run of %.1f s, with the status %s and %+v",
					before, during, run.ElapsedS, report.Status, run.Vitals.CPU)
				for _, diagnosis := range report.Diagnoses {
					b.Log(diagnosis.Cause, diagnosis.Summary)
				}
				b.ReportMetric(during-before, "p99-rise-ms")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkNoImageBesideABusyApp gives the same for the plugin's default run, from the moment that the
// runtime has started the container: so with the hand-in of the binary.
func BenchmarkNoImageBesideABusyApp(b *testing.B) {
	const quiet = 10 * time.Second
	u := install(b, testlab.NewRestrictedCluster(b))
	u.StartApps(b, testlab.App{
		Name: "web", Image: u.ImageWith(b, sickAppPackage), Command: []string{"sickapp", "-serve", ":8080"},
		Container: "resources: {limits: {cpu: 200m}}",
	})
	client := startOpenLoop(b, u.Cluster, "web")
	for b.Loop() {
		quietFrom := time.Now().Add(2 * time.Second)
		time.Sleep(time.Until(quietFrom.Add(quiet)))
		rep := u.report(b, "web")
		ended := time.Now()
		time.Sleep(time.Second) // for the last answers
		// The runtime's burst is paid for within a few periods of the limit.
		started := containerStart(b, u.Cluster, "web").Add(300 * time.Millisecond)
		before, during := client.p99Ms(b, quietFrom, quiet), client.p99Ms(b, started, ended.Sub(started))
		handIn := rep.StartedAt.Sub(started)
		b.Logf("p99 %.1f ms before and %.1f ms in the %.1f s after the container's start, of which the hand-in took %.1f s, at %.1f ms",
			before, during, ended.Sub(started).Seconds(), handIn.Seconds(), client.p99Ms(b, started, handIn))
		b.Log(client.slowerThan(25*time.Millisecond, started))
		b.ReportMetric(during-before, "p99-rise-ms")
	}
	b.ReportMetric(0, "ns/op")
}

// containerStart asks the runtime when the pod's newest debug container started.
func containerStart(b *testing.B, c *testlab.Cluster, pod string) time.Time {
	id := c.Kubectl(b, "get", "pod", pod, "-o", `jsonpath={.status.ephemeralContainerStatuses[?(@.name=="`+c.LastDebugContainer(b, pod)+`")].containerID}`)
	script := `cat "/proc/$(pidof containerd)/cwd/containerd/io.containerd.grpc.v1.cri/containers/$0/status"`
	var status struct{ StartedAt int64 }
	if err := json.Unmarshal([]byte(c.OnNode(b, "sh", "-c", script, strings.TrimPrefix(id, "containerd://"))), &status); err != nil {
		b.Fatal(err)
	}
	return time.Unix(0, status.StartedAt)
}

// slowerThan lists the slow requests since a time, as second:milliseconds.
func (l *openLoop) slowerThan(limit time.Duration, from time.Time) (slow []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, sent := range l.sent {
		if sent.After(from) && l.waits[i] > limit {
			slow = append(slow, fmt.Sprintf("%.2f:%d", sent.Sub(from).Seconds(), l.waits[i].Milliseconds()))
		}
	}
	return slow
}
