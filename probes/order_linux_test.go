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

func TestAPromptProbeWaitsOnlyForOneThatCrowds(t *testing.T) {
	for _, crowds := range []bool{false, true} {
		var aloneEnded, promptCameAfter, otherCameAfter atomic.Bool
		promptBegan := make(chan struct{})
		doing := func(work func()) step {
			return func(context.Context, *run.Run, func(func(*record.Snapshot))) { work() }
		}
		table := []definition{
			{sensor: record.SensorExec, alone: true, crowds: func(*run.Run) bool { return crowds }, measure: doing(func() {
				if crowds {
					time.Sleep(50 * time.Millisecond) // the chance for a wrong start
				} else {
					<-promptBegan
				}
				aloneEnded.Store(true)
			})},
			{sensor: record.SensorExecProbes, measure: doing(func() { otherCameAfter.Store(aloneEnded.Load()) })},
			{sensor: record.SensorApp, prompt: true, measure: doing(func() {
				promptCameAfter.Store(aloneEnded.Load())
				close(promptBegan)
			})},
		}
		c, err := start(t.Context(), Options{Staged: []string{"test"}}, table)
		if err != nil {
			t.Fatal(err)
		}
		testlab.Eventually(t, "the run to end", func() bool { return c.Snapshot().Complete() })
		c.Stop()
		if promptCameAfter.Load() != crowds || !otherCameAfter.Load() {
			t.Errorf("with crowds %v, the prompt probe waited: %v, and the other: %v", crowds, promptCameAfter.Load(), otherCameAfter.Load())
		}
	}
}
