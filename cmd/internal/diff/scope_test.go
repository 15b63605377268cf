package diff

import (
	"strings"
	"testing"

	"podtriage/checks/report"
)

func TestAFixIsProvedThoughOtherChecksGiveNoVerdict(t *testing.T) {
	slow := report.Result{ID: "app.dependency", Subject: "10.96.0.7:5432", Status: report.Critical}
	clean := report.Result{ID: "app.dependency", Subject: "app", Status: report.OK}
	noCollector, noCgroup := result("app.gc", report.Skipped, nil), result("app.memory", report.Unknown, nil)
	skipped, enoughMemory := result(slow.ID, report.Skipped, nil), result("app.memory", report.OK, nil)
	for name, c := range map[string]struct {
		before, after report.Report
		want          Kind
	}{
		"another check never applies":  {reportOf(slow, noCollector), reportOf(clean, noCollector), Gone},
		"or no longer does":            {reportOf(slow), reportOf(clean, noCollector), Gone},
		"another check never saw":      {reportOf(slow, noCgroup), reportOf(clean, noCgroup), Gone},
		"the sensor saw less":          {reportOf(slow), reportOf(clean, noCgroup), Unconfirmed},
		"the check itself was skipped": {reportOf(slow), reportOf(skipped, enoughMemory), Unconfirmed},
		"the sensor gave no verdict":   {reportOf(slow, noCollector), reportOf(noCollector), Unconfirmed},
	} {
		if d := Compare(c.before, c.after); d.count(c.want) != 1 || d.Conclusive != (c.want == Gone) {
			t.Errorf("%s: want %s: %+v", name, c.want, d)
		}
	}
}

func TestDifferentWorkloads(t *testing.T) {
	for _, c := range []struct {
		before, after, afterNamespace string
		want                          bool
	}{
		{"web-7d9f8b6c5d-x2k4q", "web-5b8c7f9d64-zq7wm", "shop", false},
		{"db-0", "db-1", "shop", false},
		{"web", "", "", false},
		{"web-7d9f8b6c5d-x2k4q", "cart-7d9f8b6c5d-x2k4q", "shop", true},
		{"web", "web", "staging", true},
	} {
		d := Compare(report.Report{Pod: c.before, Namespace: "shop"}, report.Report{Pod: c.after, Namespace: c.afterNamespace})
		if d.DifferentWorkloads != c.want || strings.Contains(d.conclusion(), "different workloads") != c.want {
			t.Errorf("%+v", c)
		}
	}
}
