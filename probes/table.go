package probes

import (
	"context"

	"podtriage/probes/internal/run"
)

// definition is a row of the table of probes.
type definition struct {
	probe   Probe
	measure step
	// then follows measure, as part of the same job. Most probes have none.
	then step
	// alone probes go first, one at a time: their load must not show in another's figures.
	alone bool
	// crowds says whether an alone probe's load would show even in a prompt probe's figures.
	crowds func(*run.Run) bool
	// prompt probes wait only for an alone probe that crowds, as the first diagnosis rests on them.
	// They tell our CPU and our children from the app's.
	prompt bool
	// passive probes start over when an alone probe is rerun, to keep its load out of their figures.
	passive bool
	// perTarget probes start over when the targets change.
	perTarget bool
	// steerable probes follow the steering as they run, and resume if it changes after they have returned.
	steerable bool
}

// step is a probe's Measure function, tied to its field of the Snapshot.
type step func(ctx context.Context, r *run.Run, update func(change func(*Snapshot)))

// into lets a probe publish to one field of the Snapshot, and to no other.
func into[Record any](field func(*Snapshot) **Record, measure func(context.Context, *run.Run, func(*Record))) step {
	return func(ctx context.Context, r *run.Run, update func(func(*Snapshot))) {
		measure(ctx, r, func(published *Record) {
			update(func(s *Snapshot) { *field(s) = published })
		})
	}
}
