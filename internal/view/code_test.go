package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podtriage/checks/report"
)

// stack takes names from the innermost call outwards. A capital marks the app's own code.
func stack(share float64, names string) report.Stack {
	s := report.Stack{Share: share}
	for name := range strings.FieldsSeq(names) {
		s.Frames = append(s.Frames, report.Frame{Function: name, Own: name == strings.ToUpper(name)})
	}
	return s
}

func TestFlameMergesCallersAndFoldsLibraries(t *testing.T) {
	var got []string
	for _, box := range Flame([]report.Stack{stack(0.5, "A M"), stack(0.25, "a b c d e f g B M"), stack(0.125, "x A M")}) {
		got = append(got, fmt.Sprintf("%d %s %g+%g", box.Depth, box.Frame.Function, box.Start, box.Share))
	}
	want := []string{
		"0 M 0+0.875", "1 A 0+0.625", "2 x 0+0.125", "1 B 0.625+0.25", "2 g 0.625+0.25", "3 f 0.625+0.25",
		"4 … 3 library calls 0.625+0.25", "5 b 0.625+0.25", "6 a 0.625+0.25",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
