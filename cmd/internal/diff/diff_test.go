package diff

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/cmd/internal/render"
)

type figures = report.Figures

func result(id string, status report.Status, f figures) report.Result {
	return report.Result{ID: id, Subject: "x", Status: status, Summary: "is " + string(status), Figures: f}
}

func loss(status report.Status, lost, attempts float64) report.Result {
	return result("connect.syn-loss", status, figures{"retransmitted": lost, "attempts": attempts})
}

// reportOf also holds a healthy env result, so that any two have one in common.
func reportOf(results ...report.Result) report.Report {
	r := report.Report{Complete: true, Results: []report.Result{{ID: "env.service-links", Subject: "self", Status: report.OK}}}
	for _, result := range results {
		if result.ID != "" {
			r.Results = append(r.Results, result)
		}
	}
	return r
}

func TestKinds(t *testing.T) {
	const critical, warning, unknown, info, ok = report.Critical, report.Warning, report.Unknown, report.Info, report.OK
	links := func(n float64) report.Result {
		return result("env.service-links", warning, figures{"link_variables": n})
	}
	shell := func(wall, cpu float64) report.Result {
		return result("exec.shell", critical, figures{"full_ms": wall, "full_cpu_ms": cpu})
	}
	var none report.Result
	for name, c := range map[string]struct {
		before, after report.Result
		want          Kind
	}{
		"loss ends":                {loss(critical, 15, 300), loss(ok, 0, 300), Fixed},
		"down to info":             {result("a.b", warning, nil), result("a.b", info, nil), Fixed},
		"too small a sample after": {loss(critical, 15, 300), loss(unknown, 0, 20), Unconfirmed},
		"the target was left out":  {loss(critical, 15, 300), none, Unconfirmed},
		"skipped after":            {result("a.b", warning, nil), result("a.b", report.Skipped, nil), Unconfirmed},
		"a rare loss may hide":     {loss(warning, 1, 300), loss(ok, 0, 300), Unconfirmed},
		"but not in a long run":    {loss(warning, 1, 300), loss(ok, 0, 10000), Fixed},
		"a collision is gone":      {result("env.collision", warning, nil), none, Gone},
		"nobody watched after":     {result("probes.exec", warning, nil), none, Unconfirmed},
		"loss begins":              {loss(ok, 0, 300), loss(warning, 1, 300), New},
		"first seen":               {result("a.b", unknown, nil), result("a.b", warning, nil), New},
		"a new subject":            {none, result("a.b", critical, nil), New},
		"a worse status":           {result("a.b", warning, nil), result("a.b", critical, nil), Worse},
		"a milder status":          {result("a.b", critical, nil), result("a.b", warning, nil), Better},
		"astride a threshold":      {loss(warning, 2, 300), loss(critical, 3, 300), Unchanged},
		"more loss":                {loss(critical, 6, 300), loss(critical, 60, 300), Worse},
		"less loss":                {loss(critical, 60, 300), loss(critical, 6, 300), Better},
		"the same share":           {loss(critical, 15, 300), loss(critical, 150, 3000), Unchanged},
		"one more Service":         {links(10000), links(10008), Unchanged},
		"twice the Services":       {links(10000), links(20000), Worse},
		"busy neighbours":          {shell(400, 390), shell(1500, 420), Unchanged},
		"a slower shell":           {shell(400, 390), shell(1500, 1400), Worse},
		"lost sight":               {result("a.b", ok, nil), result("a.b", unknown, nil), Unexamined},
		"healthy, and slower":      {result("a.b", ok, figures{"full_ms": 1}), result("a.b", info, figures{"full_ms": 9}), Moved},
		"healthy":                  {loss(ok, 0, 300), loss(ok, 0, 3000), ""},
	} {
		d := Compare(reportOf(c.before), reportOf(c.after))
		var got Kind
		for _, change := range d.Changes {
			got += change.Kind
		}
		if got != c.want || d.Regression != (got == New || got == Worse) || d.Conclusive == (got == Unconfirmed) {
			t.Errorf("%s: got %q, want %q: %+v", name, got, c.want, d)
		}
	}
}

func TestWhatProvesNothing(t *testing.T) {
	collision, cutShort := result("env.collision", report.Warning, nil), reportOf()
	cutShort.Complete = false
	for name, d := range map[string]Diff{
		"cut short":         Compare(reportOf(), cutShort),
		"gone, cut short":   Compare(reportOf(collision), cutShort),
		"gone, app unread":  Compare(reportOf(collision), reportOf(result("env.service-links", report.Unknown, nil))),
		"nothing in common": Compare(reportOf(), report.Report{Complete: true, Results: []report.Result{loss(report.OK, 0, 300)}}),
	} {
		if d.Conclusive || d.Regression || d.count(Gone)+d.count(Fixed) > 0 || !strings.HasPrefix(d.conclusion(), "Inconclusive") {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func TestNoise(t *testing.T) {
	timing := func(ms, spread, samples float64) figures {
		return figures{"full_ms": ms, "full_spread_ms": spread, "samples": samples}
	}
	for name, c := range map[string]struct {
		id            string
		before, after figures
		moved         bool
	}{
		"tight timings":     {"exec.shell", timing(50, 1, 9), timing(80, 1, 9), true},
		"scattered timings": {"exec.shell", timing(50, 6, 9), timing(80, 6, 9), false},
		"single samples":    {"exec.shell", timing(500, 0, 1), timing(800, 0, 1), false},
		"tiny times":        {"exec.shell", timing(0.5, 0, 9), timing(1.9, 0, 9), false},
		"a tail by chance":  {"connect.syn-loss", figures{"p99_ms": 1, "retransmitted": 2, "attempts": 300}, figures{"p99_ms": 1020, "retransmitted": 4, "attempts": 300}, false},
		"a tail":            {"connect.syn-loss", figures{"p99_ms": 1, "retransmitted": 0, "attempts": 300}, figures{"p99_ms": 1020, "retransmitted": 15, "attempts": 300}, true},
		"one variable":      {"env.service-links", figures{"variables": 30}, figures{"variables": 31}, true},
		"a longer pod name": {"env.service-links", figures{"bytes": 1000}, figures{"bytes": 1003}, false},
		"a status code":     {"http.probe", figures{"status_code": 500}, figures{"status_code": 503}, true},
		"a few events":      {"node.conntrack", figures{"insert_failed": 1}, figures{"insert_failed": 5}, false},
		"many events":       {"node.conntrack", figures{"insert_failed": 1}, figures{"insert_failed": 50}, true},
		"a few more files":  {"app.file-limit", figures{"open_files": 8}, figures{"open_files": 14}, false},
		"leaking files":     {"app.file-limit", figures{"open_files": 80}, figures{"open_files": 400}, true},
		"a period":          {"probes.exec", figures{"period_s": 3}, figures{"period_s": 10}, true},
	} {
		d := Compare(reportOf(result(c.id, report.OK, c.before)), reportOf(result(c.id, report.OK, c.after)))
		if moved := d.count(Moved) == 1; moved != c.moved || d.Regression {
			t.Errorf("%s: %+v", name, d.Changes)
		}
	}
}

func TestWithNoRecordEventsCountByTheLengthOfTheRun(t *testing.T) {
	before := reportOf(result("app.listen-queue", report.Critical, figures{"overflows": 100}))
	after := reportOf(result("app.listen-queue", report.Critical, figures{"overflows": 1000}))
	before.Measurements.ElapsedS, after.Measurements.ElapsedS = 10, 100
	if d := Compare(before, after); d.count(Unchanged) != 1 {
		t.Errorf("got %+v", d.Changes)
	}
}

func TestChance(t *testing.T) {
	// Fisher's tea tasting, and two that are a product by hand.
	for _, c := range []struct {
		a, b sample
		want float64
	}{
		{sample{4, 4}, sample{0, 4}, 1.0 / 70},
		{sample{1, 4}, sample{3, 4}, 17.0 / 70},
		{sample{2, 300}, sample{0, 300}, 300.0 / 600 * 299 / 599},
		{during(10, 1), during(0, 1), 1.0 / 1024},
	} {
		if got := chance(c.a, c.b); math.Abs(got/c.want-1) > 1e-4 {
			t.Errorf("%v, %v: got %v, want %v", c.a, c.b, got, c.want)
		}
	}
}

func TestOneLossRateSampledTwiceSeldomRegresses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() report.Report {
		lost := 0.0
		for range 300 {
			if random.Float64() < 0.05 {
				lost++
			}
		}
		return reportOf(loss(report.Critical, lost, 300))
	}
	const trials = 2000
	regressions := 0
	for range trials {
		if Compare(draw(), draw()).Regression {
			regressions++
		}
	}
	if regressions > trials*moveChance {
		t.Errorf("%d false regressions in %d", regressions, trials)
	}
}

func FuzzCompare(f *testing.F) {
	f.Add("retransmitted", "a\x1b[2J\n$ b", 15.0, 300.0, 0.0, 300.0)
	f.Add("gap_7s", "", 1e300, -1.0, 1e9, 1e300)
	f.Fuzz(func(t *testing.T, name, text string, a, ofA, b, ofB float64) {
		if sum := a + ofA + b + ofB; math.IsNaN(sum) || math.IsInf(sum, 0) {
			return // JSON cannot hold these.
		}
		side := func(value, of float64) report.Report {
			r := reportOf(report.Result{ID: "connect.syn-loss", Subject: text, Summary: text, Status: report.Warning, Figures: figures{"attempts": of, name: value}})
			r.Pod = text
			return r
		}
		if d := Compare(side(a, ofA), side(a, ofA)); d.Regression || len(d.Changes[0].Figures) > 0 {
			t.Errorf("a report differs from itself: %+v", d.Changes)
		}
		var out bytes.Buffer
		d := Compare(side(a, ofA), side(b, ofB))
		err := render.Outline(&out, render.FormatText, d.Outline(nil, nil), render.Style{})
		if err != nil || d.WriteJSON(&out) != nil || bytes.ContainsRune(out.Bytes(), 0x1b) {
			t.Errorf("wrote %q", out.String())
		}
	})
}
