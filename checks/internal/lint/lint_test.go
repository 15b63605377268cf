package lint

import (
	"strings"
	"testing"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func resultOf(t *testing.T, m record.Manifests, id string) report.Result {
	t.Helper()
	for _, result := range catalogtest.Evaluate(Rows(), record.Snapshot{Manifests: &m}) {
		if result.ID == id {
			return result
		}
	}
	t.Fatalf("no %s for %+v", id, m)
	return report.Result{}
}

func TestLintLinksVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		known             bool
		services, on, off int
		want              report.Status
	}{
		"a few Services":           {true, 10, 1, 0, report.OK},
		"a hundred":                {true, 100, 1, 0, report.Info},
		"a thousand":               {true, 1000, 1, 5, report.Warning},
		"and no workload in sight": {true, 1000, 0, 0, report.Warning},
		"but links are off":        {true, 1000, 0, 5, report.Info},
		"past the exec limit":      {true, 6000, 1, 0, report.Critical},
		"no Services in the input": {false, 1, 1, 0, report.Unknown},
		"none, and links are off":  {false, 1, 0, 1, report.OK},
	} {
		ns := record.ManifestNamespace{Name: "a", Services: c.services, LinkVariables: 8 * c.services, Bytes: 360 * c.services, LinksOn: c.on, LinksOff: c.off}
		got := resultOf(t, record.Manifests{ServicesKnown: c.known, Namespaces: []record.ManifestNamespace{ns}}, "lint.service-links")
		if got.Status != c.want || (got.Fix == "") != (c.want == report.OK) {
			t.Errorf("%s: got %+v, want %s", name, got, c.want)
		}
	}
}

func TestLintExecProbeVerdicts(t *testing.T) {
	for _, c := range []struct {
		perSecond float64
		nodes     int
		want      report.Status
	}{
		{490.0 / 3, 11, report.Critical}, {490.0 / 3, 20, report.Warning}, {490.0 / 3, 200, report.Info}, {0.1, 1, report.Info},
		{490.0 / 3, 0, report.Critical}, {60, 0, report.Warning}, {20, 0, report.Unknown}, {4, 0, report.Info},
	} {
		load := record.ManifestExecProbes{Probes: 1, ExecsPerSecond: c.perSecond, NodeCount: c.nodes}
		if got := resultOf(t, record.Manifests{Workloads: 1, ExecProbes: load}, "lint.exec-probes"); got.Status != c.want {
			t.Errorf("%.1f a second on %d nodes: %s, want %s", c.perSecond, c.nodes, got.Status, c.want)
		}
	}
}

func TestLintPatchesAProbeOnlyToWhatWorksAsItStands(t *testing.T) {
	const slower = `{"periodSeconds":30}`
	for command, want := range map[string]string{
		"curl -f http://localhost:8080/ready": `{"exec":null,"httpGet":{"port":8080,"path":"/ready","httpHeaders":[{"name":"Host","value":"localhost:8080"}]}}`,
		"grpc_health_probe -addr=:8080":       `{"exec":null,"grpc":{"port":8080}}`,
		"curl -s http://localhost:8080/ready": slower,
		"redis-cli -p 8080 ping":              slower,
		"cat /tmp/ok":                         slower,
	} {
		if got := patchJSON(cheaperProbe(record.ManifestProbe{Command: command, PeriodS: 3, Port: 8080})); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestLintLeavesAWorkloadThatUsesALinkUnpatched(t *testing.T) {
	fix := advice.LinksOffFix(&record.Snapshot{}, []record.ManifestWorkload{
		{Kind: "Deployment", Name: "old", UsesLink: "DB_SERVICE_HOST"}, {Kind: "Deployment", Name: "web"}, {Kind: "Job", Name: "once"},
	})
	if !strings.Contains(fix, "\n$ kubectl patch deployment/web --type") || !strings.Contains(fix, "deployment/old uses DB_SERVICE_HOST") {
		t.Error(fix)
	}
}

// patchJSON is how fields read in a kubectl patch.
func patchJSON(fields []advice.Field) string { return advice.Entry(fields...).JSON() }
