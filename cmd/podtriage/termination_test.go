package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"podtriage/checks/report"
)

func TestTerminationMessageListsFindings(t *testing.T) {
	got := terminationMessage(report.Report{Status: report.Warning, Results: []report.Result{
		{ID: "a.b", Subject: "x\x1b[2J", Status: report.Warning, Summary: "is slow"},
		{ID: "c.d", Subject: "y", Status: report.OK, Summary: "is fine"},
	}})
	lines := strings.Split(got, "\n")
	if len(lines) != 3 || lines[0] != "podtriage: warning; 1 finding in 2 results; cut short" ||
		!strings.HasPrefix(lines[1], "WARNING a.b x") || !strings.HasSuffix(lines[1], ": is slow") || strings.Contains(got, "\x1b") {
		t.Errorf("got %q", got)
	}
}

func TestTerminationMessageLeadsWithTheDiagnoses(t *testing.T) {
	got := terminationMessage(report.Report{
		Status: report.Critical, Complete: true,
		Diagnoses: []report.Diagnosis{{
			Cause: report.CauseSlowDependency, Subject: "db:1", Status: report.Critical, Confidence: report.Likely, Summary: "waits\nlong",
		}},
		Results: []report.Result{{ID: "a.b", Subject: "x", Status: report.Critical, Summary: "is slow"}},
	})
	const want = `podtriage: critical; 1 finding in 1 result
CRITICAL cause slow-dependency db:1 (likely): waits\nlong
CRITICAL a.b x: is slow
`
	if got != want {
		t.Errorf("got %q", got)
	}
}

func TestTerminationMessageFitsTheKubeletsLimit(t *testing.T) {
	for length := 0; length < 300; length += 7 {
		rep := report.Report{Status: report.Critical, Complete: true}
		for range 1000 {
			rep.Results = append(rep.Results, report.Result{ID: "a.b", Status: report.Critical, Summary: strings.Repeat("é", length)})
		}
		got := terminationMessage(rep)
		left := 1000 - strings.Count(got, "CRITICAL")
		if len(got) > maxTerminationBytes || !utf8.ValidString(got) || !strings.HasSuffix(got, fmt.Sprintf("and %d more in the log\n", left)) {
			t.Fatalf("%d bytes: %q", len(got), got)
		}
	}
}

func TestOwnsContainer(t *testing.T) {
	type process struct {
		pid, session, started int
		container             string
	}
	for name, c := range map[string]struct {
		processes []process // the last is us
		want      bool
	}{
		"a Job's command":            {[]process{{1, 1, 10, "job"}}, true},
		"in a Job's script":          {[]process{{1, 1, 10, "job"}, {7, 1, 11, "job"}}, true},
		"a shared PID namespace":     {[]process{{1, 1, 5, ""}, {7, 7, 10, "job"}, {9, 7, 11, "job"}}, true},
		"a debug container":          {[]process{{1, 1, 5, "app"}, {20, 20, 99, "debug"}}, true},
		"someone execs into our Job": {[]process{{1, 1, 5, ""}, {30, 30, 50, "job"}, {7, 7, 10, "job"}}, true},
		"kubectl exec":               {[]process{{1, 1, 5, "app"}, {20, 20, 99, "app"}}, false},
		"a shell from kubectl exec":  {[]process{{1, 1, 5, "app"}, {20, 20, 99, "app"}, {21, 20, 100, "app"}}, false},
		"exec in a shared namespace": {[]process{{1, 1, 5, ""}, {7, 7, 10, "app"}, {20, 20, 99, "app"}}, false},
		"left behind by an exec":     {[]process{{1, 1, 5, "app"}, {21, 20, 100, "app"}}, false},
		"the app is hidden":          {[]process{{20, 20, 99, "app"}}, false},
		"no /proc":                   {nil, false},
	} {
		proc := fstest.MapFS{}
		for _, p := range c.processes {
			mounts := "1 0 0:1 / / rw - overlay overlay rw\n"
			if p.container != "" {
				mounts += fmt.Sprintf("%d 1 8:1 /pods/u/containers/%s/1 /dev/termination-log rw - ext4 /dev/sda1 rw\n", p.pid, p.container)
			}
			for _, dir := range []string{fmt.Sprint(p.pid), "self"} {
				stat := fmt.Sprintf("%d (a) b) S 0 1 %d 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 %d 0 0", p.pid, p.session, p.started)
				proc[dir+"/stat"], proc[dir+"/mountinfo"] = &fstest.MapFile{Data: []byte(stat)}, &fstest.MapFile{Data: []byte(mounts)}
			}
		}
		if got := ownsContainer(proc); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
