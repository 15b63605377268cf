package render_test

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

// recorded loads a report or a fleet that a real run saved.
func (t *tab) recorded(name string) reportfile.Saved {
	saved, err := reportfile.LoadEither(t.T.Context(), "../../../test/golden/testdata/"+name+".json")
	t.must(err)
	return saved
}

func foreignTextStaysText(t *tab) {
	// markup leaves any context that it is put in, and then adds an element, runs a script and makes requests.
	const markup = `"'></title></style></script></text></svg></pre><x-planted></x-planted><img src="/planted/image">` +
		`<link rel="stylesheet" href="/planted/style"><script>document.documentElement.id = "it-ran"</script>`
	all := strings.Join(plantedOutputs(t.T, render.FormatHTML, markup+"\n$ "+markup+"\n  "+markup), "")
	unguarded := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy"[^>]*>`).ReplaceAllString(all, "")
	for _, want := range []string{"&lt;x-planted&gt;", `"lane"`, `"scatter"`, `"flame"`, `"bars"`, `"member"`, "<table>", "<details>"} {
		if !strings.Contains(all, want) {
			t.Fatalf("no page has %s", want)
		}
	}
	type outcome struct{ element, ran, requested bool }
	for _, c := range []struct {
		name, page string
		want       outcome
	}{
		{"the escaping holds without the policy", unguarded, outcome{}},
		{"the policy holds without the escaping", all + markup, outcome{element: true}},
		{"the markup works with neither", unguarded + markup, outcome{element: true, ran: true, requested: true}},
	} {
		t.open(c.page, deskWidth, deskHeight)
		if got := (outcome{t.MustHas("x-planted"), t.MustHas("#it-ran"), len(t.strayRequests) > 0}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func aFleetOpensEachPod(t *tab) {
	var page strings.Builder
	t.must(render.Fleet(&page, render.FormatHTML, fleet.Merge(*t.recorded("fleets/loss").Fleet), render.Style{}))
	t.open(page.String(), deskWidth, deskHeight)
	t.want("main h3", "Loss only in pod web-1")
	t.want("tbody tr:nth-child(1)", "web-1", "syn-loss")
	t.want("tbody tr:nth-child(2)", "web-0", "none")

	for pod, connects := range map[string]string{"web-0": "0 of 60 connects", "web-1": "6 of 60 connects"} {
		t.MustElementR("td a", pod).MustClick()
		t.want(":target", "Pod shop/"+pod, connects)
		t.wantNo("body", "Loss only")
		t.MustElement(":target a").MustClick()
		t.wantNo("body", "Pod shop/")
	}
}

// stalling is a watch of 70 s from noon, in which the app stalls for 4 s from second 20.
func stalling() report.Report {
	timeline := &record.Timeline{StartedAt: noon}
	for second := range 70 {
		row := record.TimelineRow{StartS: second, LengthS: 1, Threads: record.ThreadStates{WaitingForCPU: 0.01}}
		if age := second - 19; age >= 1 && age <= 4 {
			row.Queued = 10 * age
			row.OldestMS = 1000 * float64(age)
		}
		timeline.Rows = append(timeline.Rows, row)
	}
	when := &report.When{Summary: "once", Count: 1, Times: []report.Occurrence{{StartS: 20, LengthS: 4}}}
	return report.Report{
		Complete:     true,
		Diagnoses:    []report.Diagnosis{{Cause: report.CauseLock, Status: report.Warning, Summary: "It stalls", When: when}},
		Results:      []report.Result{{ID: "a.stall", Status: report.Warning, When: when}},
		Measurements: record.Snapshot{Vitals: &record.Vitals{Timeline: timeline, Waits: &record.Waits{}}},
	}
}

func theTimelineTakesKeysAndTouch(t *tab) {
	t.show(stalling(), deskWidth, deskHeight)
	t.want(".lanes", "lock 12:00:20 for 4.00 s")
	t.want(".reading", "At 12:00:23 UTC", "40 queued", "12:00:20 for 4.00 s")
	t.Keyboard.MustType(input.Tab, input.ArrowLeft, input.ArrowLeft)
	t.want(".reading", "At 12:00:21 UTC", "20 queued")
	t.Keyboard.MustType(input.End)
	t.want(".reading", "At 12:01:09 UTC", "0 queued")

	t.show(stalling(), phoneWidth, phoneHeight)
	t.MustElement(".moments rect:nth-child(51)").MustTap()
	t.want(".reading", "At 12:00:50 UTC")
}

func lanesAreThoseOfTheContainerAtFault(t *tab) {
	snapshot := t.recorded("reports/pod-healthy").Report.Measurements
	snapshot.OtherContainers = []record.OtherContainer{{
		Name: "proxy", App: &record.App{PID: 1, Container: "proxy"}, Vitals: &record.Vitals{
			Done: true, WatchedMS: 9000,
			CPU:      &record.CPUVitals{Cgroup: 2, LimitCores: 0.05, UsedCores: 0.05, Periods: 90, ThrottledPeriods: 90, ThrottledMS: 8550},
			Timeline: &record.Timeline{StartedAt: noon, Rows: []record.TimelineRow{{LengthS: 9, ThrottledMS: 8550}}},
		},
	}}
	rep := checks.Evaluate(snapshot)
	effect := report.Result{ID: "a.effect", Status: report.Critical, Summary: "Requests queue", Fix: "Add workers."}
	rep.Results = append([]report.Result{effect}, rep.Results...)
	rep.Diagnoses[0].Results = append(rep.Diagnoses[0].Results, report.ResultRef{ID: effect.ID})

	t.show(rep, deskWidth, deskHeight)
	t.want(".lanes", "Container proxy throttled peak 950 ms/s")
	t.want(".next", "container proxy from 50m", "cpu: 1000m")
	t.MustElementR("summary", "All results").MustClick()
	t.want("details[open] article:nth-of-type(1)", "Container proxy was throttled")
	t.want("details[open] article:nth-of-type(2)", "Requests queue", "an effect")
	t.wantNo("body", "Add workers")
}

func aHealthyPageSaysWhatItLeftOut(t *tab) {
	rep := t.recorded("reports/pod-healthy").Report
	rep.Budgets = []report.Budget{{Container: "app"}}
	rep.Results = append(rep.Results, report.Result{ID: "app.gc", Status: report.Skipped})
	t.show(rep, deskWidth, deskHeight)
	t.want(".verdict", "No requests came", "No cause found", "Not examined: garbage collection")
	t.wantNo("body", "connects to", "Timeline", "open files")
	t.MustElementR("summary", `and \d+ more`).MustClick()
	t.want(".closing", "open files")
}

func commandsSurviveAPhoneAndPaper(t *tab) {
	const patch = `{"spec":{"template":{"spec":{"containers":[{"name":"app","readinessProbe":{"periodSeconds":30}}]}}}}`
	const flags = "patch deployment/cart --namespace=a-long-name-with-hyphens --field-manager=kubectl-patch --dry-run=server -p "
	rep := t.recorded("reports/pod-links").Report
	rep.Diagnoses[0].Fix = "Run it less often:\n$ echo " + flags + "'" + patch + "'"

	t.show(rep, phoneWidth, phoneHeight)
	if button := t.box(".next .copy"); button.Y+button.Height > phoneHeight || t.overflows("html") {
		t.Errorf("the next step is not on the first screen, or the page is too wide: %+v", button)
	}
	clipboard := []proto.BrowserPermissionType{"clipboardReadWrite", "clipboardSanitizedWrite"}
	t.must(proto.BrowserGrantPermissions{Permissions: clipboard}.Call(t.Page))
	t.MustElement(".next .copy").MustTap()
	t.MustElementR(".next .copy", "Copied")
	copied := t.MustEval(`() => navigator.clipboard.readText()`).String()
	pasted := testlab.Run(t.T, testlab.Command{Program: "/bin/sh", Args: []string{"-c", copied}})
	if pasted.Stdout != flags+patch+"\n" {
		t.Errorf("the shell made %q of:\n%s", pasted.Stdout, copied)
	}

	t.show(rep, a4Width, deskHeight)
	t.must(proto.EmulationSetEmulatedMedia{Media: "print"}.Call(t.Page))
	printedLines := t.MustElement(".next pre").MustEval(`() => {
		const all = document.createRange();
		all.selectNodeContents(this);
		return new Set([...all.getClientRects()].map((line) => line.top)).size;
	}`).Int()
	if want := strings.Count(copied, "\n") + 1; printedLines != want || t.overflows(".next pre") {
		t.Errorf("printed in %d lines, or cut off; want %d", printedLines, want)
	}
}

func chartsShareOneAxis(t *tab) {
	target := func(name string, role record.ConnectRole, last record.ConnectOutcome, clean int) record.ConnectTarget {
		connects := []record.ConnectSample{{Outcome: record.ConnectClean}, {AtMS: 7000, DurationMS: 1000, Outcome: last}}
		return record.ConnectTarget{Target: name, Role: role, Attempts: 2, Clean: clean, Recent: connects}
	}
	rep := stalling()
	control := target("api:443", record.ConnectControl, record.ConnectClean, 2)
	rep.Measurements.Connect = &record.Connect{StartedAt: noon.Add(14 * time.Second), Targets: []record.ConnectTarget{control}}
	t.show(rep, deskWidth, deskHeight)
	t.wantNo(".lanes", "api:443", "waiting for CPU", "in progress")

	rep.Measurements.Connect.Targets = []record.ConnectTarget{target("db:5432", "", record.ConnectSYNLost, 1), control}
	t.show(rep, deskWidth, deskHeight)
	t.want(".lanes", "db:5432", "api:443")
	lost, stall := t.box(".scatter .mark"), t.box(".fault rect")
	if middle := lost.X + lost.Width/2; len(t.MustElements(".axis")) != 1 || middle < stall.X || middle > stall.X+stall.Width {
		t.Errorf("the SYN was lost during the stall, and is drawn at %+v, the stall at %+v", lost, stall)
	}
}

func theFlameGraphIsToScale(t *tab) {
	rep := stalling()
	for i, share := range []float64{0.7, 0.3} {
		frames := []report.Frame{{Function: fmt.Sprint("work", i), Own: true}, {Function: "main"}}
		rep.Diagnoses[0].Stacks = append(rep.Diagnoses[0].Stacks, report.Stack{Share: share, Frames: frames})
	}
	t.show(rep, deskWidth, deskHeight)
	caller, callee := t.box(".flame svg:nth-of-type(1) rect"), t.box(".flame svg:nth-of-type(2) rect")
	if math.Abs(callee.Width/caller.Width-0.7) > 0.01 || callee.Y <= caller.Y {
		t.Errorf("want 70%% of the caller's width, below it: %+v, %+v", caller, callee)
	}
}
