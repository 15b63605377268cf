package probes

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"podtriage/probes/internal/run"
	"podtriage/probes/record"
	"podtriage/test/testlab"
)

func TestAnEarlySensorWaitsOnlyForOneThatCrowds(t *testing.T) {
	for _, crowds := range []bool{false, true} {
		var exclusiveEnded, earlyCameAfter, otherCameAfter atomic.Bool
		promptBegan := make(chan struct{})
		doing := func(work func()) step {
			return func(context.Context, *run.Run, func(func(*record.Snapshot))) { work() }
		}
		table := []definition{
			{sensor: record.SensorExec, exclusive: true, crowds: func(*run.Run) bool { return crowds }, measure: doing(func() {
				if crowds {
					time.Sleep(50 * time.Millisecond) // the chance for a wrong start
				} else {
					<-promptBegan
				}
				exclusiveEnded.Store(true)
			})},
			{sensor: record.SensorExecProbes, measure: doing(func() { otherCameAfter.Store(exclusiveEnded.Load()) })},
			{sensor: record.SensorApp, early: true, measure: doing(func() {
				earlyCameAfter.Store(exclusiveEnded.Load())
				close(promptBegan)
			})},
		}
		c, err := start(t.Context(), Options{Staged: []string{"test"}}, table)
		if err != nil {
			t.Fatal(err)
		}
		testlab.Eventually(t, "the run to end", func() bool { return c.Snapshot().Complete() })
		c.Stop()
		if earlyCameAfter.Load() != crowds || !otherCameAfter.Load() {
			t.Errorf("with crowds %v, the early sensor waited: %v, and the other: %v", crowds, earlyCameAfter.Load(), otherCameAfter.Load())
		}
	}
}
