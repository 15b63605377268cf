package startup

import (
	"strings"
	"testing"

	"podtriage/checks/internal/shared/catalog/catalogtest"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

func TestARefusedStartBlamesLinksOnlyIfTheyExplainIt(t *testing.T) {
	web := []record.ManifestWorkload{{Kind: "Deployment", Name: "web", Namespace: "shop"}}
	many := &record.ManifestNamespace{Services: 6000, LinkVariables: 42000, Bytes: 2 << 20, WithLinks: web}
	few := &record.ManifestNamespace{Services: 2, LinkVariables: 15, Bytes: 600, WithLinks: web}
	for name, test := range map[string]struct {
		pod     string
		refused record.RefusedStart
		fix     string
	}{
		"many links": {"web-1", record.RefusedStart{Links: many}, "$ kubectl patch --context=prod deployment/web -n shop"},
		"few links":  {"web-1", record.RefusedStart{Links: few}, "lower stack limit"},
		"links off":  {"web-1", record.RefusedStart{Links: many, LinksOff: true}, "lower stack limit"},
		"not listed": {"web-1", record.RefusedStart{ListError: "forbidden"}, "$ kubectl podtriage lint -n shop --context=prod"},
		"a node":     {"", record.RefusedStart{Links: many}, "The node was not examined"},
	} {
		results := catalogtest.Evaluate(Rows(), record.Snapshot{
			Place: record.Place{Pod: test.pod, Namespace: "shop"}, Plugin: &record.Plugin{Context: "prod"}, RefusedStart: &test.refused,
		})
		if len(results) != 1 || results[0].Status != report.Critical || !strings.Contains(results[0].Fix, test.fix) {
			t.Errorf("%s: want critical with %q: %+v", name, test.fix, results)
		}
	}
}
