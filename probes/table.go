package probes

import (
	"context"

	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// definition is a row of the table of sensors.
type definition struct {
	sensor  record.Sensor
	measure step
	// with is the sensor whose command also runs this one, if it has no command of its own.
	with record.Sensor
	// then follows measure, as part of the same job. Most sensors have none.
	then step
	// exclusive sensors run first, one at a time, so that their load does not show in another's figures.
	exclusive bool
	// crowds says whether an exclusive sensor's load would show even in an early sensor's figures.
	crowds func(*run.Run) bool
	// early sensors wait for an exclusive one only if it crowds, since the first diagnosis needs them. They can
	// subtract our own CPU and children from the app's.
	early bool
	// passive sensors start over when an exclusive sensor is rerun, to keep its load out of their figures.
	passive bool
	// perTarget sensors start over when the targets change.
	perTarget bool
	// steerable sensors follow the steering as they run, and resume if it changes after they have returned.
	steerable bool
}

// step is a sensor's Measure function, tied to its field of the Snapshot.
type step func(ctx context.Context, r *run.Run, update func(change func(*record.Snapshot)))

// into lets a sensor publish to one field of the Snapshot, and to no other.
func into[Record any](field func(*record.Snapshot) **Record, measure func(context.Context, *run.Run, func(*Record))) step {
	return func(ctx context.Context, r *run.Run, update func(func(*record.Snapshot))) {
		measure(ctx, r, func(published *Record) {
			update(func(s *record.Snapshot) { *field(s) = published })
		})
	}
}
