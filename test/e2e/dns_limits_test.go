//go:build linux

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

// The window of a default run ends before these replies could come, which must not read as loss.
func TestDNSSlowUpstreamAtTheEndOfTheWindow(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := newDNSLab(t, dnsDelayed(2*time.Second, 0)(), dnsPrimary+dnsSearch)
	lab.Server.Accept(t, ":443")
	rep := lab.run(t, dnsPodEnv, "-d", "3500ms")
	rep.Want(t, "dns.loss", dnsAPIName, report.Unknown)
	rep.WantNoAlarm(t, "exec.shell", "exec.execve")
}

func TestDNSOutOfFileDescriptorsIsNotTheServersFault(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := newDNSLab(t, dnsDelayed(300*time.Millisecond, 0)(), dnsPrimary)
	res := testlab.Run(t, testlab.Command{Net: lab.Client, Program: testlab.NeedTool(t, "prlimit"), Args: []string{
		"--nofile=16", testlab.Podtriage(t), "dns", "--rate", "0", "-o", "json", dnsName,
	}})
	rep := verdict.Parse(t, res.Stdout)
	rep.Want(t, "dns.loss", dnsName, report.Unknown)
	rep.WantNoAlarm(t)
}

func TestDNSInterruptedWhileRepliesAreAwaited(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := newDNSLab(t, func(dnsstage.Query) dnsstage.Reply { return dnsstage.Reply{Drop: true} }, dnsPrimary)
	run := testlab.Start(t, testlab.Command{Net: lab.Client, Args: []string{"dns", "-o", "json", dnsName}})
	testlab.Eventually(t, "the first query", func() bool { return len(lab.primary.TakeLog()) > 0 })
	run.Signal(t, syscall.SIGTERM)
	res := run.Wait(t)
	res.WantExit(t, 3)
	verdict.Parse(t, res.Stdout).Want(t, "dns.answer", dnsName, report.Unknown)
}
