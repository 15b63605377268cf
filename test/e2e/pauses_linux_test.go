package e2e

import (
	"syscall"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/dnsstage"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// runHeldUp lets the command run for moments only, as a small CPU limit does.
func runHeldUp(t *testing.T, c testlab.Command, pause time.Duration) verdict.Report {
	t.Helper()
	p := testlab.Start(t, c)
	for time.Sleep(20 * time.Millisecond); !p.Ended(); time.Sleep(20 * time.Millisecond) {
		_ = syscall.Kill(p.PID, syscall.SIGSTOP) // it may just have ended
		time.Sleep(pause)
		_ = syscall.Kill(p.PID, syscall.SIGCONT)
	}
	return verdict.Parse(t, p.Wait(t).Stdout)
}

// Each reply takes longer than podtriage runs at a time, so a pause falls into every wait.
func TestOwnPausesAreNotTheResolvers(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := newDNSLab(t, dnsDelayed(30*time.Millisecond, 0)(), dnsPrimary)
	rep := runHeldUp(t, testlab.Command{Net: lab.Client, Args: []string{"dns", dnsName, "-c", "5", "--rate", "0", "-o", "json"}}, 1200*time.Millisecond)
	rep.WantNoAlarm(t)
	rep.Want(t, "dns.answer", dnsName, report.OK)
}

func TestOwnPausesAreNotTheSearchPaths(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := newDNSLab(t, dnsDelayed(12*time.Millisecond, dnsstage.NoName)(), dnsPrimary+dnsSearch)
	rep := runHeldUp(t, testlab.Command{Net: lab.Client, Args: []string{"dns", dnsName, "-c", "5", "--rate", "0", "-o", "json"}}, 300*time.Millisecond)
	rep.Want(t, "dns.search-path", dnsName, report.Unknown, report.Info)
}

func TestOwnPausesAreNotTheWebServers(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	ns := testlab.NewNamespace(t)
	awaitSickApp(t, testlab.Start(t, sickApp(t, ns, "-serve", ":8000")))
	const url = "http://127.0.0.1:8000/slow/50ms"
	rep := runHeldUp(t, testlab.Command{Net: ns, Args: []string{"http", url, "-o", "json"}}, 1200*time.Millisecond)
	rep.WantNoAlarm(t)
	httpWantText(t, rep.Want(t, "http.probe", url, report.Unknown, report.OK), "podtriage itself was held up")
}
