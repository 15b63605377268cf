package diff

import (
	"fmt"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/cmd/internal/render"
)

// blaming has one result, and puts it down to a cause unless that is empty.
func blaming(cause report.Cause, status report.Status) report.Report {
	rep := reportOf(result("a.b", status, nil))
	rep.Status = status
	if cause != "" {
		rep.Diagnoses = []report.Diagnosis{{Cause: cause, Status: status, Results: []report.ResultRef{{ID: "a.b", Subject: "x"}}}}
	}
	return rep
}

func TestWhatBecameOfACause(t *testing.T) {
	lock, undiagnosed := blaming(report.CauseLock, report.Critical), blaming("", report.Critical)
	fine, blind := blaming("", report.OK), blaming("", report.Unknown)
	for name, c := range map[string]struct {
		before, after report.Report
		want          string
		regression    bool
	}{
		"fixed":               {lock, fine, "gone lock;", false},
		"broken":              {fine, lock, "new lock;", true},
		"the same":            {lock, lock, "remains lock;", false},
		"could not look":      {lock, blind, "unconfirmed lock;", false},
		"explained otherwise": {lock, blaming(report.CauseDNS, report.Critical), "new dns;replaced lock;", false},
		"an earlier BEFORE":   {undiagnosed, lock, "remains lock;", false},
		"an earlier AFTER":    {lock, undiagnosed, "remains lock;", false},
	} {
		d := Compare(c.before, c.after)
		got := ""
		for _, change := range d.Causes {
			got += fmt.Sprintf("%s %s;", change.Kind, change.Cause)
		}
		if got != c.want || d.Regression != c.regression {
			t.Errorf("%s: got %q, regression %v", name, got, d.Regression)
		}
	}
}

func TestForeignTextInACauseStaysText(t *testing.T) {
	after := blaming("x\x1b[2J", report.Critical)
	after.Diagnoses[0].Subject = "y\nFIXED"
	after.Diagnoses[0].Summary = "z\r\nFIXED"
	d := Compare(blaming("", report.OK), after)
	var out strings.Builder
	if err := render.Outline(&out, render.FormatText, d.Outline(nil, nil), render.Style{}); err != nil {
		t.Fatal(err)
	}
	if text := out.String(); !strings.Contains(text, "[2J") || strings.ContainsAny(text, "\x1b\r") || strings.Contains(text, "\nFIXED") {
		t.Errorf("got %q", text)
	}
}
