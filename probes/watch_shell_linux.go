package probes

import (
	"context"
	"os"
	"path"
	"slices"

	"podtriage/probes/internal/procfs"
)

// manyLinks is the number of link variables that bash takes about 10 ms to import.
const manyLinks = 1000

// timeProbeShells lets a watch on its own tell how much of a shell probe goes into Service links.
// It times our shell of the same name, after the watch so as not to slow the probes that it measures.
func timeProbeShells(ctx context.Context, r *run, schedules []ExecSchedule) {
	if !r.named || r.snapshot().Exec != nil {
		return
	}
	shells := slices.DeleteFunc(findShells(r.options.Shells), func(shell program) bool {
		return !slices.ContainsFunc(schedules, func(s ExecSchedule) bool { return s.Shell == path.Base(shell.name) })
	})
	if len(shells) == 0 {
		return
	}
	sources := readSources(r.inputs)
	if !slices.ContainsFunc(sources, func(s source) bool { return s.size().LinkVariables >= manyLinks }) {
		return
	}
	if record := timeStarts(ctx, r.inputs, sources, shells, func(float64) {}); record.FreeMemoryBytes == nil && ctx.Err() == nil {
		r.publish(func(s *Snapshot) { s.Exec = record })
	}
}

// shIsBash is true of Red Hat's and Amazon's images. It needs access to the app.
func shIsBash(app procfs.Process) bool {
	target, _ := os.Readlink(app.Path("root/bin/sh"))
	return path.Base(target) == "bash"
}
