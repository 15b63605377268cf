package exectime

import (
	"testing"
	"time"

	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/shared/pace"
	"podtriage/test/testlab"
)

func TestALongChildIsHeldToThePace(t *testing.T) {
	const cores = 0.05 // half of what is spare
	startCase := &Case{Path: testlab.NeedTool(t, "bash"), Args: []string{"bash", "-c", "while :; do :; done"}}
	budget := Budget{
		CPU: 100 * time.Millisecond, Rounds: 1, LeastCores: cores / 2,
		Pace: pace.New(func() float64 { return 2 * cores }, owncpu.Used),
	}
	began := time.Now()
	Run(t.Context(), []*Case{startCase}, budget, func(float64) {})
	took := time.Since(began)
	if len(startCase.Samples) != 1 {
		t.Fatalf("%+v", startCase)
	}
	// One rest is owed however late a busy machine lets us look at the child.
	const oneRest = 200 * time.Millisecond
	if sample := startCase.Samples[0]; !sample.Stopped || took-sample.Wall < oneRest {
		t.Errorf("in %v, want a child that was held, and a wall time without that: %+v", took, sample)
	}
}
