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

// MeasureExecProbeShells times the shells that the exec probes use, to tell how much of a probe's time goes into
// Service links. It runs only if the exec sensor did not, and after the probes were watched, so as not to slow them.
func MeasureExecProbeShells(ctx context.Context, r *run.Run, publish func(*record.Exec)) {
	snapshot := r.Snapshot()
	if !r.Named || snapshot.Exec != nil || snapshot.ExecProbes == nil {
		return
	}
	schedules := snapshot.ExecProbes.Schedules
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
	result := timeStarts(ctx, r, sources, shells, func(float64) {})
	if result.FreeMemoryBytes == nil && ctx.Err() == nil {
		publish(result)
	}
}
