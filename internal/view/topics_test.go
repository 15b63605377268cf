package view_test

import (
	"slices"
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/view"
)

func TestUsualSuspectsAreTopicsOfTheCatalogue(t *testing.T) {
	for _, topic := range view.UsualSuspects() {
		if !slices.ContainsFunc(checks.Catalog(), func(c report.Check) bool { return c.Topic == topic }) {
			t.Errorf("no check has the topic %q", topic)
		}
	}
}

func TestFewTopicsNamesOnlyWhatWasRuledOut(t *testing.T) {
	if got, want := view.FewTopics(strings.Fields("a b c d e f g DNS")).List(), "DNS, a, b, c, d, e, and 2 more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
