//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const (
	vitalsServer = testlab.ServerIP + ":8000"
	vitalsLocal  = "127.0.0.1:8080"
)

// sickApp is the command for test/testdata/sickapp.
func sickApp(t *testing.T, ns *testlab.Namespace, args ...string) testlab.Command {
	t.Helper()
	return testlab.Command{Program: testlab.Build(t, "./test/testdata/sickapp"), Args: args, Env: []string{testlab.Path}, Net: ns}
}

func awaitSickApp(t *testing.T, app *testlab.Process) *testlab.Process {
	t.Helper()
	testlab.Eventually(t, "the app to be ready", func() bool { return app.Ended() || strings.Contains(app.Stdout(), "ready") })
	if app.Ended() {
		t.Fatalf("the app ended: %s", app.Stderr())
	}
	return app
}

// vitalsPod starts the app as process 1 of a pod.
func vitalsPod(t *testing.T, ns *testlab.Namespace, args ...string) *testlab.Pod {
	t.Helper()
	pod := testlab.NewPod(t, sickApp(t, ns, args...))
	awaitSickApp(t, pod.Init)
	return pod
}

func vitalsReport(t *testing.T, c testlab.Command, args ...string) verdict.Report {
	t.Helper()
	c.Args = slices.Concat(args, []string{"-o", "json"})
	return verdict.Parse(t, testlab.Run(t, c).Stdout)
}

func vitalsOf(t *testing.T, pod *testlab.Pod) verdict.Report {
	t.Helper()
	return vitalsReport(t, testlab.Command{Pod: pod}, "app", "-d", "3s")
}

// vitalsKernelOverflows reads the namespace's counter with nstat.
func vitalsKernelOverflows(t *testing.T, ns *testlab.Namespace) float64 {
	t.Helper()
	_, row, _ := strings.Cut(ns.Exec(t, "nstat", "-asz", "TcpExtListenOverflows"), "TcpExtListenOverflows")
	var count float64
	if _, err := fmt.Sscan(row, &count); err != nil {
		t.Fatal(err)
	}
	return count
}

// vitalsSink accepts, and closes only after its client, which so keeps the TIME_WAIT.
func vitalsSink(t *testing.T, ns *testlab.Namespace, address string) {
	t.Helper()
	listener := ns.Listen(t, address)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				_, _ = io.Copy(io.Discard, conn)
				_ = conn.Close()
			}()
		}
	}()
}

func TestVitalsOfAHealthyApp(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := testlab.NewNetwork(t)
	vitalsSink(t, lab.Server, ":8000")
	pod := vitalsPod(t, lab.Client, "-serve", vitalsLocal, "-churn", vitalsLocal, "-count", "3", "-hold", vitalsServer, "-reap")
	lab.Router.Filter(t, "forward", `tcp flags == syn counter comment "syn"`)

	rep := vitalsOf(t, pod)
	rep.WantNoAlarm(t)
	rep.Want(t, "app.listen-queue", vitalsLocal, report.OK)
	rep.WantFigure(t, "app.zombies", "app", "new_zombies", 0)
	peers := rep.Want(t, "app.peers", "app", report.Info)
	if peers.Figures["peers"] != 1 || !strings.Contains(peers.Fix, vitalsServer) {
		t.Errorf("want the server alone, and no closed connection within the pod: %+v", peers)
	}
	if sent := lab.Router.Counter(t, "syn"); sent != 0 {
		t.Errorf("%d SYNs were sent to a peer unasked", sent)
	}
}

func TestVitalsFindAFullAcceptQueue(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	ns := testlab.NewNamespace(t)
	pod := vitalsPod(t, ns, "-stuck", vitalsLocal, "-backlog", "2", "-dial", vitalsLocal, "-serve", "127.0.0.1:9090")
	testlab.Eventually(t, "overflows before the watch", func() bool { return vitalsKernelOverflows(t, ns) >= 5 })

	before := vitalsKernelOverflows(t, ns)
	rep := vitalsOf(t, pod)
	during := vitalsKernelOverflows(t, ns) - before
	queue := rep.Want(t, "app.listen-queue", vitalsLocal, report.Critical, report.Warning)
	if got := queue.Figures["overflows"]; got < 1 || got > during {
		t.Errorf("overflows = %v, but the kernel counted %v around the run and %v before", got, during, before)
	}
	rep.WantFigure(t, "app.listen-queue", vitalsLocal, "backlog", 2)
	rep.Want(t, "app.listen-queue", "127.0.0.1:9090", report.OK)
}

func TestVitalsFindStuckConnects(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for name, rule := range map[string]string{
		"every SYN lost": `tcp dport 8000 drop`,
		// These sockets are never seen with a retransmit: the second SYN gets through at once.
		"first SYN lost": `tcp flags == syn add @seen { tcp sport quota until 60 bytes } drop`,
	} {
		t.Run(name, func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			lab := testlab.NewNetwork(t)
			vitalsSink(t, lab.Server, ":8000")
			lab.Router.Nft(t, "table ip loss {\nset seen { type inet_service; flags dynamic; }\n"+
				"chain c {\ntype filter hook forward priority 0\n"+rule+"\n}\n}")
			rep := vitalsReport(t, testlab.Command{Pod: vitalsPod(t, lab.Client, "-dial", vitalsServer)}, "app", "-d", "5s")
			stuck := rep.Want(t, "app.syn-loss", vitalsServer, report.Critical, report.Warning)
			if !strings.Contains(stuck.Fix, "podtriage connect "+vitalsServer) {
				t.Errorf("the fix does not test the peer: %q", stuck.Fix)
			}
		})
	}
}

func TestVitalsCountPorts(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for used, want := range map[int]report.Status{20: report.OK, 120: report.Warning, 198: report.Critical} {
		t.Run(strconv.Itoa(used), func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			lab := testlab.NewNetwork(t)
			vitalsSink(t, lab.Server, ":8000")
			lab.Client.Sysctl(t, "net.ipv4.ip_local_port_range", "40000 40199")
			rep := vitalsOf(t, vitalsPod(t, lab.Client, "-churn", vitalsServer, "-count", strconv.Itoa(used)))
			rep.Want(t, "app.ports", vitalsServer, want)
			// Not every close leaves a TIME_WAIT, so the count comes from ss.
			held := strings.Count(lab.Client.Exec(t, "ss", "-Htan", "dst", vitalsServer), "\n")
			rep.WantFigure(t, "app.ports", vitalsServer, "ports_used", held)
			rep.WantFigure(t, "app.ports", vitalsServer, "ports", 200)
		})
	}
}

func TestVitalsLeaveOutOurOwnConnects(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	const lossy = testlab.ServerIP + ":8001"
	lab := testlab.NewNetwork(t)
	vitalsSink(t, lab.Server, ":8000")
	vitalsSink(t, lab.Server, ":8001")
	lab.Router.Filter(t, "forward", `tcp dport 8001 tcp flags == syn numgen inc mod 5 == 2 drop`)
	lab.Client.Sysctl(t, "net.ipv4.ip_local_port_range", "40000 40399")
	pod := vitalsPod(t, lab.Client, "-stuck", vitalsLocal, "-churn", vitalsServer, "-count", "7")

	rep := vitalsReport(t, testlab.Command{Pod: pod}, vitalsServer, lossy, vitalsLocal, "--close", "normal")
	rep.Want(t, "connect.syn-loss", lossy, report.Critical)
	if overflows := vitalsKernelOverflows(t, lab.Client); overflows == 0 {
		t.Fatal("our connects did not overflow the queue")
	}
	rep.Want(t, "app.listen-queue", vitalsLocal, report.Unknown)
	rep.WantFigure(t, "app.listen-queue", vitalsLocal, "overflows", 0)
	rep.WantFigure(t, "app.syn-loss", "app", "stuck", 0)
	for _, ports := range rep.All("app.ports") {
		if ports.Status != report.OK || ports.Figures["ports_used"] > 7 {
			t.Errorf("the app used 7 ports: %+v", ports)
		}
	}
}

func TestVitalsDoNotCountOurSYNsAtAFullQueue(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	ns := testlab.NewNamespace(t)
	pod := vitalsPod(t, ns, "-stuck", vitalsLocal, "-backlog", "0", "-hold", vitalsLocal)
	rep := vitalsReport(t, testlab.Command{Pod: pod}, vitalsLocal)
	if vitalsKernelOverflows(t, ns) == 0 {
		t.Fatal("our connects did not overflow the queue")
	}
	rep.Want(t, "app.listen-queue", vitalsLocal, report.Warning) // the app's own client filled it
	rep.WantFigure(t, "app.listen-queue", vitalsLocal, "overflows", 0)
}

func TestVitalsCountZombies(t *testing.T) {
	t.Parallel()
	for count, want := range map[int]report.Status{4: report.Info, 60: report.Warning} {
		t.Run(strconv.Itoa(count), func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			rep := vitalsOf(t, vitalsPod(t, nil, "-zombies", strconv.Itoa(count)))
			rep.Want(t, "app.zombies", "app", want)
			rep.WantFigure(t, "app.zombies", "app", "zombies", count)
			rep.WantFigure(t, "app.zombies", "app", "new_zombies", 0)
		})
	}
}

func TestVitalsCountFiles(t *testing.T) {
	t.Parallel()
	for count, want := range map[int]report.Status{40: report.OK, 85: report.Warning, 96: report.Critical} {
		t.Run(strconv.Itoa(count), func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			pod := vitalsPod(t, nil, "-files", strconv.Itoa(count))
			rep := vitalsOf(t, pod)
			open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pod.Init.PID))
			if err != nil {
				t.Fatal(err)
			}
			rep.Want(t, "app.file-limit", "app", want)
			rep.WantFigure(t, "app.file-limit", "app", "open_files", len(open))
			rep.WantFigure(t, "app.file-limit", "app", "limit", 100)
		})
	}
}

func TestVitalsFindGrowingZombies(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	zombies := vitalsOf(t, vitalsPod(t, nil, "-zombies", "5", "-leak")).Want(t, "app.zombies", "app", report.Warning)
	if old := zombies.Figures["zombies"] - zombies.Figures["new_zombies"]; old < 5 || zombies.Figures["new_zombies"] < 3 {
		t.Errorf("want 5 or more old zombies and some new ones: %v", zombies.Figures)
	}
}

func TestVitalsOnASharedHostAreTheNamedProcessAlone(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	awaitSickApp(t, testlab.Start(t, sickApp(t, nil, "-stuck", vitalsLocal, "-dial", vitalsLocal, "-zombies", "60")))
	app := awaitSickApp(t, testlab.Start(t, sickApp(t, nil, "-serve", "127.0.0.1:9090")))
	rep := vitalsReport(t, testlab.Command{}, "app", "-d", "3s", "--pid", strconv.Itoa(app.PID))
	rep.WantNoAlarm(t)
	rep.Want(t, "app.listen-queue", "127.0.0.1:9090", report.OK)
}

func TestVitalsOfAnotherNetworkAreUnknown(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	app := awaitSickApp(t, testlab.Start(t, sickApp(t, testlab.NewNamespace(t), "-stuck", vitalsLocal, "-dial", vitalsLocal)))
	rep := vitalsReport(t, testlab.Command{}, "app", "-d", "1s", "--pid", strconv.Itoa(app.PID))
	for _, id := range []string{"app.listen-queue", "app.syn-loss", "app.ports"} {
		if result := rep.Want(t, id, "app", report.Unknown); !strings.Contains(result.Fix, "nsenter") {
			t.Errorf("%s does not say how to look: %q", id, result.Fix)
		}
	}
}

func TestVitalsOfAnAppThatExitsAreUnknown(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	app := awaitSickApp(t, testlab.Start(t, sickApp(t, nil)))
	watch := testlab.Start(t, testlab.Command{Args: []string{"app", "-d", "8s", "--pid", strconv.Itoa(app.PID), "-o", "text"}})
	testlab.Eventually(t, "the watch to begin", func() bool { return strings.Contains(watch.Stderr(), "Measuring") })
	app.Signal(t, os.Kill)
	if out := watch.Wait(t).Stdout; !strings.Contains(out, "UNKNOWN   app.zombies") || !strings.Contains(out, "exited") {
		t.Errorf("want unknown, as the app exited:\n%s", out)
	}
}

func TestSocketsOfAnAppThatExitsAreUnknown(t *testing.T) {
	testlab.Slow(t)
	if !testlab.Isolate(t) {
		return
	}
	app := awaitSickApp(t, testlab.Start(t, sickApp(t, nil, "-serve", vitalsLocal)))
	watch := testlab.Start(t, testlab.Command{Args: []string{"app", "-d", "8s", "--pid", strconv.Itoa(app.PID), "-o", "text", "-v"}})
	testlab.Eventually(t, "the watch to begin", func() bool { return strings.Contains(watch.Stderr(), "Measuring") })
	app.Signal(t, os.Kill)
	out := watch.Wait(t).Stdout
	for _, id := range []string{"app.syn-loss", "app.ports", "app.requests", "app.connections"} {
		if strings.Contains(out, "OK        "+id) || !strings.Contains(out, id) {
			t.Errorf("want %s unknown, as the app exited:\n%s", id, out)
		}
	}
}

func TestDemoOfTheAppAndItsHealthPage(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	res := testlab.Run(t, testlab.Command{Args: []string{"demo", "app", "http"}})
	res.WantExit(t, 0)
	if !strings.Contains(res.Stdout, "too many clients already") || strings.Contains(res.Stdout, "not-a-real-password") {
		t.Errorf("want the health page's body without its password:\n%s", res.Stdout)
	}
}

func TestVitalsWithNoApp(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	listener, err := net.Listen("tcp4", vitalsLocal)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	named := vitalsReport(t, testlab.Command{}, "app", "-d", "1s")
	for _, id := range []string{"app.listen-queue", "app.ports", "app.zombies"} { // the listener is no app's
		if result := named.Want(t, id, "app", report.Unknown); !strings.Contains(result.Fix, "--pid") {
			t.Errorf("%s does not name --pid: %q", id, result.Fix)
		}
	}
	if vitals := vitalsReport(t, testlab.Command{}).Measurements.Vitals; vitals != nil {
		t.Errorf("a default run outside a pod has vitals: %+v", vitals)
	}
}
