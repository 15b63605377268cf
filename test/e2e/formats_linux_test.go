package e2e

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

func TestNDJSONStreamsWhileTheRunGoesOn(t *testing.T) {
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	const target = testlab.ServerIP + ":8000"
	lab := testlab.NewNetwork(t)
	lab.Server.Accept(t, ":8000")
	// Three SYNs in all are dropped, each the first of its connect.
	lab.Router.Filter(t, "forward", `tcp flags == syn numgen inc mod 100000 { 2, 4, 6 } counter drop comment "syn"`)
	started := time.Now().Truncate(time.Millisecond)
	run := testlab.Start(t, testlab.Command{Net: lab.Client, Args: []string{"connect", target, "-d", "10m", "-o", "ndjson", "--fail-on", "warning"}})
	testlab.Eventually(t, "three slow connects and a finding", func() bool {
		out := run.Stdout()
		return strings.Count(out, `"outcome":"syn-lost"`) >= 3 && strings.Contains(out, `"id":"connect.syn-loss"`)
	})
	if run.Ended() {
		t.Fatal("the events came only at the end")
	}
	run.Signal(t, syscall.SIGTERM)
	res := run.Wait(t)
	res.WantExit(t, 1)

	var last string
	retransmits := 0
	for line := range strings.Lines(res.Stdout + res.Stderr) {
		var e struct {
			Event       string
			Time        time.Time
			Retransmits int
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil || e.Time.Before(started) || e.Time.After(time.Now()) {
			t.Fatalf("%v: %s", err, line)
		}
		last, retransmits = e.Event, retransmits+e.Retransmits
	}
	if dropped := lab.Router.Counter(t, "syn"); retransmits != dropped || last != "report" {
		t.Errorf("%d retransmits for %d drops, and the last event is %q", retransmits, dropped, last)
	}
	shown := testlab.Run(t, testlab.Command{Args: []string{"show", "-", "-o", "json"}, Stdin: res.Stdout})
	rep := verdict.Parse(t, shown.Stdout)
	rep.Want(t, "connect.syn-loss", target, report.Warning, report.Critical)
	rep.WantFigure(t, "connect.syn-loss", target, "syns_lost", 3)
}

func TestPrometheusOutputOfARealRunParses(t *testing.T) {
	testlab.Parallel(t)
	res := testlab.Run(t, testlab.Command{Args: []string{"-o", "prometheus", "-d", "1s", "--fail-on", "never"}, Env: append(envOfServices(300), testlab.Path)})
	res.WantExit(t, 0)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(res.Stdout + res.Stderr))
	if err != nil {
		t.Fatalf("%v\n%s", err, res.Stdout)
	}
	if got := families["podtriage_env_service_links_services"].GetMetric(); len(got) != 1 || got[0].GetGauge().GetValue() != 300 {
		t.Errorf("want 300 Services:\n%s", res.Stdout)
	}
	if got := families["podtriage_exec_execve_full_seconds"].GetMetric(); len(got) != 1 || got[0].GetGauge().GetValue() <= 0 {
		t.Errorf("want the time of execve:\n%s", res.Stdout)
	}
}
