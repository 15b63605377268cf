package main

import (
	"context"
	"slices"
	"time"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/probes"
)

const (
	// firstLookout is after the end of a default run, so that sensors with a fixed sample have finished it.
	firstLookout = 15 * time.Second
	lookoutEvery = 2 * time.Second
	// proofTime is how long --until-found goes on watching a fault that has not ended, to measure its size.
	proofTime = 10 * time.Second
)

// keepLookout evaluates a long run as it goes, until ctx ends. It writes the findings to the termination message, since
// we are killed without notice when the app's container exits. With --until-found it calls found once there is proof.
func (c *call) keepLookout(ctx context.Context, collector *probes.Collector, found func()) {
	var foundAt time.Time
	for pause := firstLookout; ; pause = lookoutEvery {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		rep := checks.Evaluate(collector.Snapshot())
		if len(rep.Diagnoses) == 0 {
			foundAt = time.Time{}
			continue
		}
		writeTerminationMessage(rep)
		if foundAt.IsZero() {
			foundAt = time.Now()
		}
		if c.UntilFound && (slices.ContainsFunc(rep.Diagnoses, isOver) || time.Since(foundAt) >= proofTime) {
			found()
			return
		}
	}
}

func isOver(d report.Diagnosis) bool {
	return d.When != nil && slices.ContainsFunc(d.When.Times, func(t report.Occurrence) bool { return !t.Ongoing })
}
