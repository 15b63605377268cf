package display_test

import (
	"slices"
	"strings"
	"testing"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/display"
)

func TestUsualSuspectsAreTopicsOfTheCatalogue(t *testing.T) {
	for _, topic := range display.UsualSuspects() {
		if !slices.ContainsFunc(checks.Catalog(), func(c report.Check) bool { return c.Topic == topic }) {
			t.Errorf("no check has the topic %q", topic)
		}
	}
}

func TestFewTopicsNamesOnlyWhatWasRuledOut(t *testing.T) {
	if got, want := display.FewTopics(strings.Fields("a b c d e f g DNS")), "DNS, a, b, c, d, e, and 2 more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
