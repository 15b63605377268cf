package checks

import (
	"slices"
	"strings"
	"testing"

	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
)

func TestEveryFigureCanBeCompared(t *testing.T) {
	for _, check := range Catalog() {
		for _, figure := range check.Figures {
			if lack := lackOf(check, figure); lack != "" {
				t.Errorf("%s: the figure %s lacks %s", check.ID, figure.Name, lack)
			}
		}
	}
}

func lackOf(check report.Check, figure report.FigureDoc) string {
	has := func(name string) bool {
		_, found := check.Figure(name)
		return found
	}
	isTime := figure.Kind == report.Time || figure.Kind == report.TimeSpent
	overWindow := figure.Kind == report.Count || figure.Kind == report.TimeSpent
	switch {
	case figure.Kind == "":
		return "a kind"
	case overWindow && figure.Noise != report.Incidental && check.Window == nil:
		return "the check's Window"
	case figure.Kind == report.OutOf && !has(figure.Of):
		return "its total"
	case figure.Spread != "" && (!has(figure.Spread) || !has(figure.Of)):
		return "its spread, or the size of its sample"
	case isTime && !strings.HasSuffix(figure.Name, "_ms") && !strings.HasSuffix(figure.Name, "_s"):
		return "a unit in its name"
	}
	return ""
}

func TestAPoolAddsUpACountAndItsTotal(t *testing.T) {
	for _, check := range Catalog() {
		if check.Pool == nil {
			continue
		}
		if lost, _ := check.Figure(check.Pool.Lost); lost.Kind != report.OutOf || lost.Of != check.Pool.Tried {
			t.Errorf("%s: %s is not a count out of %s", check.ID, check.Pool.Lost, check.Pool.Tried)
		}
	}
}

func TestEveryCheckHasItsPlaceInTheOrder(t *testing.T) {
	var ids []string
	for _, check := range Catalog() {
		ids = append(ids, check.ID)
	}
	if !slices.Equal(ids, id.InOrder()) {
		t.Errorf("the checks are\n%v\nand id.InOrder lists\n%v", ids, id.InOrder())
	}
}
