//go:build linux

package verdict

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/test/testlab"
)

func reportSchema(root string) (*jsonschema.Schema, error) {
	return jsonschema.NewCompiler().Compile(filepath.Join(root, "docs/report.schema.json"))
}

// longGap matches the figures that are named after a kernel's own retransmit schedule.
var longGap = regexp.MustCompile(`^gap_\d+s$`)

// wantContract holds a real report to all that is promised of every report.
func (r Report) wantContract(t testing.TB, document string) {
	t.Helper()
	schema, err := reportSchema(testlab.Root(t))
	if err != nil {
		t.Fatal(err)
	}
	if instance, err := jsonschema.UnmarshalJSON(strings.NewReader(document)); err != nil {
		t.Error(err)
	} else if err := schema.Validate(instance); err != nil {
		t.Errorf("the report breaks its schema: %v", err)
	}
	if !slices.IsSortedFunc(r.Results, func(a, b report.Result) int { return a.Status.Compare(b.Status) }) ||
		(len(r.Results) > 0 && r.Status != r.Results[0].Status) {
		t.Errorf("the worst result is not first, or is not the report's status:\n%s", r)
	}
	seen := map[[2]string]bool{}
	for _, result := range r.Results {
		key := [2]string{result.ID, result.Subject}
		if seen[key] || result.Subject == "" || result.Summary == "" {
			t.Errorf("%q is there twice, or lacks a subject or summary", key)
		}
		seen[key] = true
		wantDocumentedFigures(t, result)
	}
	r.WantSoundDiagnoses(t)
}

// WantSoundDiagnoses fails the test unless every warning and critical result has a cause and belongs
// to exactly one diagnosis, and each diagnosis is as bad as its worst result, with the first one's fix.
func (r Report) WantSoundDiagnoses(t testing.TB) {
	t.Helper()
	told := map[report.ResultRef]int{}
	seen := map[[3]string]bool{}
	for _, diagnosis := range r.Diagnoses {
		key := [3]string{string(diagnosis.Cause), diagnosis.Subject, diagnosis.Container}
		if seen[key] {
			t.Errorf("the diagnosis %q is there twice", key)
		}
		seen[key] = true
		worst := report.Skipped
		for i, ref := range diagnosis.Results {
			told[ref]++
			result, _ := r.Find(ref.ID, ref.Subject)
			if !result.Status.AtLeast(report.Warning) {
				t.Errorf("the diagnosis %s rests on %v, which is no finding:\n%s", diagnosis.Cause, ref, r)
			}
			if i == 0 && (diagnosis.Cause != result.Cause || !strings.HasPrefix(diagnosis.Fix, result.Fix)) {
				t.Errorf("the diagnosis %s lacks the cause or the fix of its first result:\n%s", diagnosis.Cause, r)
			}
			if result.Status.AtLeast(worst) {
				worst = result.Status
			}
		}
		if diagnosis.Status != worst || diagnosis.Summary == "" || diagnosis.Confidence == "" {
			t.Errorf("the diagnosis is not as bad as its worst result, or lacks a summary or confidence: %+v", diagnosis)
		}
	}
	for _, result := range r.Results {
		alarm := result.Status.AtLeast(report.Warning)
		if alarm != (result.Cause != "") {
			t.Errorf("%s has the cause %q", headline(result), result.Cause)
		}
		if times := told[report.ResultRef{ID: result.ID, Subject: result.Subject}]; alarm && times != 1 {
			t.Errorf("%s is in %d diagnoses", headline(result), times)
		}
	}
}

func wantDocumentedFigures(t testing.TB, result report.Result) {
	t.Helper()
	check, _ := checks.Lookup(result.ID)
	for name := range result.Figures {
		if !longGap.MatchString(name) && !slices.ContainsFunc(check.Figures, func(f report.FigureDoc) bool { return f.Name == name }) {
			t.Errorf("%s does not document its figure %s", result.ID, name)
		}
	}
}
