package bench

import (
	"bufio"
	"io"
	"math"
	"net"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const (
	appAddress = testlab.ClientIP + ":8080"
	// The programs of test/incidents call these two.
	apiAddress      = testlab.ServerIP + ":7000"
	databaseAddress = testlab.ServerIP + ":7001"
)

// newServingPod runs one of the web servers of test/incidents, with its API and its database.
func newServingPod(b *testing.B, program string, args ...string) *testlab.HealthyPod {
	pod := testlab.NewVacantPod(b)
	testlab.ServeHTTP(b, pod.Network.Server.Listen(b, apiAddress), func(_ http.ResponseWriter, r *http.Request) {
		sleepMilliseconds(path.Base(r.URL.Path))
	})
	go answerQueries(pod.Network.Server.Listen(b, databaseAddress))
	dir, err := filepath.Abs("../incidents/testdata")
	if err != nil {
		b.Fatal(err)
	}
	env := slices.Concat(pod.Env, []string{"PEER=" + testlab.ServerIP, "PYTHONDONTWRITEBYTECODE=1"})
	pod.Pod = testlab.NewPod(b, testlab.Command{Program: program, Args: args, Env: env, Dir: dir, Net: pod.Network.Client})
	testlab.Eventually(b, "the app to answer", func() bool { return get(clientOf(pod), "/ok") })
	return pod
}

func answerQueries(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			for queries := bufio.NewScanner(conn); queries.Scan(); {
				sleepMilliseconds(queries.Text())
				_, _ = io.WriteString(conn, "ok\n")
			}
		}()
	}
}

func sleepMilliseconds(number string) {
	count, _ := strconv.Atoi(number)
	time.Sleep(time.Duration(count) * time.Millisecond)
}

func clientOf(pod *testlab.HealthyPod) *http.Client {
	return &http.Client{Transport: &http.Transport{DialContext: pod.Network.Router.Dial, DisableKeepAlives: true}, Timeout: 5 * time.Second}
}

func get(client *http.Client, path string) (ok bool) {
	response, err := client.Get("http://" + appAddress + path)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}

// whileRequesting sends requests on a fixed schedule for as long as run takes, and gives their mean latency.
func whileRequesting(b *testing.B, pod *testlab.HealthyPod, path string, perSecond int, run func()) (meanMS float64) {
	var (
		mu       sync.Mutex
		total    time.Duration
		answered int
		requests sync.WaitGroup
	)
	client := clientOf(pod)
	request := func() {
		start := time.Now()
		if !get(client, path) {
			b.Errorf("a request for %s failed", path)
		}
		mu.Lock()
		defer mu.Unlock()
		total += time.Since(start)
		answered++
	}
	stop := make(chan struct{})
	requests.Go(func() {
		for ticks := time.Tick(time.Second / time.Duration(perSecond)); ; {
			select {
			case <-stop:
				return
			case <-ticks:
				requests.Go(request)
			}
		}
	})
	func() {
		defer requests.Wait()
		defer close(stop)
		run()
	}()
	return 1000 * total.Seconds() / float64(answered)
}

// A knownWait is a part of a request that takes a set time.
type knownWait struct {
	kind    report.ShareKind
	subject string
	ms      float64
}

// BenchmarkShares gives the worst error of a share, in percentage points, and of a request's time, in percent.
// Each request computes for 40 ms, and waits in two places for set times. The clients measure the whole.
func BenchmarkShares(b *testing.B) {
	const perSecond = 7
	query := knownWait{report.SharePeer, databaseAddress, 150}
	call := knownWait{report.SharePeer, apiAddress, 70}
	sleep := knownWait{report.ShareSleep, "", 70}
	for _, server := range []struct {
		name    string
		command []string
		path    string
		waits   []knownWait
	}{
		{"threads", []string{"python3", "server.py", "--workers", "8"}, "/compute/40/query/150/sleep/70", []knownWait{query, sleep}},
		{"processes", []string{"ruby", "server.rb", "4"}, "/compute/40/query/150/connect/70", []knownWait{query, call}},
		{"event-loop", []string{"node", "server.js"}, "/compute/40/query/150/call/70", []knownWait{query, call}},
	} {
		b.Run(server.name, func(b *testing.B) {
			pod := newServingPod(b, testlab.NeedTool(b, server.command[0]), server.command[1:]...)
			var shareError, timeError float64
			for b.Loop() {
				var output string
				meanMS := whileRequesting(b, pod, server.path, perSecond, func() { output = testlab.Run(b, pod.Debug("-o", "json")).Stdout })
				budgets := verdict.Parse(b, output).Budgets
				if len(budgets) == 0 {
					b.Fatal("the report has no budget")
				}
				b.Logf("clients measured %.0f ms, podtriage %.0f ms: %+v", meanMS, budgets[0].RequestMS, budgets[0].Shares)
				shareError = max(shareError, worstShareError(budgets[0].Shares, server.waits, meanMS))
				timeError = max(timeError, math.Abs(budgets[0].RequestMS/meanMS-1))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*shareError, "share-error-points")
			b.ReportMetric(100*timeError, "time-error-%")
		})
	}
}

// worstShareError takes what the waits leave of the clients' mean for CPU time. That includes any wait for a CPU.
func worstShareError(shares []report.TimeShare, waits []knownWait, meanMS float64) (worst float64) {
	type place struct {
		kind    report.ShareKind
		subject string
	}
	cpu := place{kind: report.ShareCPU}
	errors := map[place]float64{cpu: -1}
	for _, wait := range waits {
		errors[place{wait.kind, wait.subject}] -= wait.ms / meanMS
		errors[cpu] += wait.ms / meanMS
	}
	for _, share := range shares {
		switch share.Kind {
		case report.ShareCPU, report.ShareCPUWait:
			errors[cpu] += share.Share
		case report.SharePeer:
			errors[place{share.Kind, share.Subject}] += share.Share
		default:
			errors[place{kind: share.Kind}] += share.Share
		}
	}
	for _, difference := range errors {
		worst = max(worst, math.Abs(difference))
	}
	return worst
}
