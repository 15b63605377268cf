package render

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"podtriage/checks/report"
)

// scrape gives each series as Prometheus's own parser reads it.
func scrape(t *testing.T, reports ...report.Report) map[string]float64 {
	t.Helper()
	var text bytes.Buffer
	if err := Prometheus(&text, reports...); err != nil {
		t.Fatal(err)
	}
	if bytes.ContainsRune(text.Bytes(), 0x1b) {
		t.Errorf("an escape character got through:\n%q", text.String())
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text.Bytes()))
	if err != nil {
		t.Fatalf("%v\n%s", err, text.String())
	}
	values := map[string]float64{}
	for name, family := range families {
		for _, sample := range family.GetMetric() {
			series := strings.TrimPrefix(name, "podtriage_")
			for _, pair := range sample.GetLabel() {
				series += fmt.Sprintf(" %s=%s", pair.GetName(), pair.GetValue())
			}
			if _, twice := values[series]; twice || sample.GetGauge() == nil {
				t.Errorf("%s is there twice, or is no gauge", series)
			}
			values[series] = sample.GetGauge().GetValue()
		}
	}
	return values
}

func TestPrometheusReadsBackWithPrometheussParser(t *testing.T) {
	const command = `sh -c "echo \ {é}"`
	got := scrape(t, report.Report{
		Version: "1.2.3", Status: report.Critical, StartedAt: time.Unix(1767323045, 0),
		Results: []report.Result{
			{ID: "connect.syn-loss", Subject: "a:1", Status: report.Critical, Figures: report.Figures{"gap_1s": 14}},
			{ID: "probes.exec", Subject: command, Status: report.Unknown, Figures: report.Figures{"wall_ms": 4.1, "period_s": 3}},
			{ID: "connect.syn-loss", Subject: "b:1", Status: report.OK, Figures: report.Figures{"gap_1s": 0}},
		},
	})
	want := map[string]float64{
		"run_info version=1.2.3": 1, "run_severity": 4, "run_complete": 0, "run_start_time_seconds": 1767323045,
		"result_status id=connect.syn-loss subject=a:1 status=critical":       1,
		"result_status id=connect.syn-loss subject=b:1 status=ok":             1,
		"result_status id=probes.exec subject=" + command + " status=unknown": 1,
		"result_severity id=connect.syn-loss subject=a:1":                     4,
		"result_severity id=connect.syn-loss subject=b:1":                     0,
		"result_severity id=probes.exec subject=" + command:                   2,
		"connect_syn_loss_gap_1s subject=a:1":                                 14,
		"connect_syn_loss_gap_1s subject=b:1":                                 0,
		"probes_exec_wall_seconds subject=" + command:                         0.0041,
		"probes_exec_period_seconds subject=" + command:                       3,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPrometheusKeepsAFleetsPodsApart(t *testing.T) {
	got := scrape(t, report.Report{Namespace: "shop", Pod: "a", Status: report.OK}, report.Report{Namespace: "shop", Pod: "b", Node: "n", Status: report.Warning})
	if len(got) != 8 || got["run_severity namespace=shop pod=b node=n"] != 3 {
		t.Errorf("got %v", got)
	}
}

func FuzzPrometheus(f *testing.F) {
	f.Add("env.size-limit", "a\nb\x1b[2J\xff\\", "used_bytes")
	f.Add("run", "", "info")
	f.Add("# é\n", `"`, "\\\n_ms")
	f.Fuzz(func(t *testing.T, id, subject, figure string) {
		result := report.Result{ID: id, Subject: subject, Status: report.Info, Figures: report.Figures{figure: 1}}
		scrape(t, report.Report{Status: report.Info, Pod: subject, Results: []report.Result{result, result}})
	})
}
