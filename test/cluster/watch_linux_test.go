package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const (
	watchPassword = "hunter2-in-a-probe"
	watchTwin     = `[sh, -c, "sleep 0.05; true redis-cli -a ` + watchPassword + `"]`
)

func watchProbe(kind string, period int, command string) string {
	return fmt.Sprintf("%sProbe: {periodSeconds: %d, exec: {command: %s}}\n", kind, period, command)
}

func watchDebug(pod, duration, output string) testlab.Debug {
	return testlab.Debug{Pod: pod, Target: "app", Args: []string{"probes", "-d", duration, "-o", output}}
}

func watchApps() []testlab.App {
	return []testlab.App{
		{Name: "two", Container: watchProbe("readiness", 2, `["true"]`) + watchProbe("liveness", 3, `[sh, -c, "echo ok | cat"]`)},
		{Name: "twins", Container: watchProbe("readiness", 2, watchTwin) + watchProbe("liveness", 3, watchTwin)},
		{
			Name: "http", Command: []string{"httpd", "-f", "-p", "8080", "-h", "/etc"},
			Container: "readinessProbe: {periodSeconds: 2, httpGet: {port: 8080, path: /hostname}}",
		},
		{Name: "small", Container: watchProbe("liveness", 10, `[cat, /etc/hostname]`) + "resources: {limits: {cpu: 50m}}"},
		{Name: "named", Container: watchProbe("readiness", 2, `[sleep, "$(NAP)"]`) + watchProbe("liveness", 3, watchTwin) +
			`env: [{name: NAP, value: "1.7"}]`},
	}
}

// The pods are watched side by side, under the restricted profile.
func TestWatchExecProbes(t *testing.T) {
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, watchApps()...)
	c.WaitReady(t, "two", "twins")
	watches := map[string]string{}
	for _, pod := range []string{"two", "twins", "http", "small"} {
		_, watches[pod] = c.StartDebug(t, watchDebug(pod, "35s", "json"))
	}
	_, asText := c.StartDebug(t, watchDebug("twins", "8s", "text"))
	unnamed := verdict.Parse(t, c.Debug(t, watchDebug("named", "7s", "json")).Stdout)
	c.Kubectl(t, "exec", "two", "--", "sleep", "0.3")
	c.Debug(t, testlab.Debug{Pod: "two", Target: "app", Program: "bash", Args: []string{"-c", "for ((i = 0; i < 50000; i++)); do :; done"}})
	finished := func(t *testing.T, pod string) verdict.Report {
		t.Helper()
		log := c.AwaitExit(t, pod, watches[pod]).Stdout
		watchWantNoPassword(t, log)
		rep := verdict.Parse(t, log)
		t.Logf("\n%s", rep)
		return rep
	}

	t.Run("the printed command names the probes and judges their timeouts", func(t *testing.T) {
		watchWithPodFile(t, c, verdict.Commands(unnamed.Want(t, "probes.timeout", "sleep 1.7", report.Unknown))[0])
	})
	t.Run("periods of 2 s and 3 s, and visitors that are no probes", func(t *testing.T) {
		rep := finished(t, "two")
		var periods []float64
		for _, schedule := range rep.Measurements.ExecProbes.Schedules {
			periods = append(periods, schedule.PeriodS)
		}
		if slices.Sort(periods); !slices.Equal(periods, []float64{0, 2, 3}) {
			t.Errorf("periods %v, want 2, 3 and none for the kubectl exec", periods)
		}
		rep.WantFigure(t, "probes.exec", "true", "period_s", 2)
		rep.WantFigure(t, "probes.exec", "sh -c 'echo ok | cat'", "period_s", 3)
		rep.Want(t, "probes.exec", "sleep 0.3", report.Unknown)
		want := []record.OtherEntry{{Name: "bash", Kind: record.EntryOtherContainer, Runs: 1}}
		if got := rep.Measurements.ExecProbes.NotProbes; !slices.Equal(got, want) {
			t.Errorf("not probes: %v, want %v", got, want)
		}
	})
	t.Run("two probes with one command and a password", func(t *testing.T) {
		const subject = "sh -c 'sleep 0.05; true redis-cli -a ***'"
		rep := finished(t, "twins")
		rep.WantFigure(t, "probes.exec", subject, "period_s", 2)
		rep.WantFigure(t, "probes.exec", subject+" #2", "period_s", 3)
		text := c.AwaitExit(t, "twins", asText).Stdout
		if watchWantNoPassword(t, text); !strings.Contains(text, "***") {
			t.Errorf("the command is missing from:\n%s", text)
		}
	})
	t.Run("only HTTP probes", func(t *testing.T) {
		rep := finished(t, "http")
		// This server forks for each request, and a child may end unseen.
		want := []report.Status{report.OK}
		if rep.Measurements.ExecProbes.UnseenProcesses > 0 {
			want = []report.Status{report.Info, report.Unknown}
		}
		if rep.Want(t, "probes.exec", "pod", want...); len(rep.Results) != 1 {
			t.Errorf("want one result, got:\n%s", rep)
		}
	})
	t.Run("a cheap probe under a small CPU limit", func(t *testing.T) {
		rep := finished(t, "small")
		rep.WantNoAlarm(t)
		if !slices.ContainsFunc(rep.Measurements.ExecProbes.Schedules, func(s record.ExecSchedule) bool { return s.RunCount >= 3 }) {
			t.Errorf("the probe was not seen:\n%s", rep)
		}
	})
}

func watchWithPodFile(t *testing.T, c *testlab.Cluster, command string) {
	t.Helper()
	command = strings.Replace(command, "sleep 45", "sleep 15", 1) + " -d 12s -o json"
	testlab.Run(t, c.Command(t, "bash", "-c", command))
	log := c.AwaitExit(t, "named", c.LastDebugContainer(t, "named")).Stdout
	watchWantNoPassword(t, log)
	rep := verdict.Parse(t, log)
	t.Logf("\n%s", rep)

	const slow, quick = "sleep '$(NAP)'", "sh -c 'sleep 0.05; true redis-cli -a ***'"
	if summary := rep.Want(t, "probes.timeout", slow, report.Critical).Summary; !strings.Contains(summary, "readiness probe of app") {
		t.Errorf("the probe is not named in: %s", summary)
	}
	if events := c.Kubectl(t, "get", "events", "--field-selector=involvedObject.name=named"); !strings.Contains(events, "timed out") {
		t.Errorf("the kubelet saw no timeout:\n%s", events)
	}
	rep.Want(t, "probes.timeout", quick, report.OK)
	if fix := rep.Get(t, "probes.exec", quick).Fix; strings.Contains(fix, "port:") {
		t.Errorf("no handler is equal to this command, but: %s", fix)
	}
}

func watchWantNoPassword(t *testing.T, output string) {
	t.Helper()
	if strings.Contains(output, watchPassword) {
		t.Errorf("the password shows in:\n%s", output)
	}
}
