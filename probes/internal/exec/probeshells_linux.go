package exec

import (
	"context"
	"path"
	"slices"

	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/environments"
	"podtriage/probes/record"
)

// manyLinks is the number of link variables that bash takes about 10 ms to import.
const manyLinks = 1000

// MeasureExecProbeShells lets a watch on its own tell how much of a shell probe goes into Service links.
// It times our shell of the same name, after the watch so as not to slow the probes that it measures.
func MeasureExecProbeShells(ctx context.Context, r *run.Run, publish func(*record.Exec)) {
	snapshot := r.Snapshot()
	if !r.Named || snapshot.Exec != nil || snapshot.Watch == nil {
		return
	}
	schedules := snapshot.Watch.Schedules
	shells := slices.DeleteFunc(findShells(r.Options.Shells), func(shell program) bool {
		return !slices.ContainsFunc(schedules, func(s record.ExecSchedule) bool { return s.Shell == path.Base(shell.name) })
	})
	if len(shells) == 0 {
		return
	}
	sources := environments.Read(r.Inputs)
	if !slices.ContainsFunc(sources, func(s environments.Source) bool { return s.Size().LinkVariables >= manyLinks }) {
		return
	}
	if result := timeStarts(ctx, r.Inputs, sources, shells, func(float64) {}); result.FreeMemoryBytes == nil && ctx.Err() == nil {
		publish(result)
	}
}
