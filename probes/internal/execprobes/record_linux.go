package execprobes

import (
	"cmp"
	"math"
	"slices"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/execprobes/execwatch"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

func (p *watchedPod) record(log execwatch.Log, window time.Duration) *record.ExecProbes {
	watch := &record.ExecProbes{
		StartedAt: p.began, WatchedS: seconds(log.Covered.To), PlannedS: seconds(window), HasPodFile: len(p.inSpec) > 0,
		UnseenProcesses: log.Unseen, PausedMs: run.Millis(log.Paused), OmittedRuns: log.Dropped, OnGKE: p.onGKE,
	}
	grouping := execwatch.Group(log, p.declared)
	for i, found := range grouping.Declared {
		watch.Schedules = append(watch.Schedules, p.declaredSchedule(found, p.declared[i], p.specs[i]))
	}
	watch.Schedules = append(watch.Schedules, p.outOfSight...)
	for _, found := range slices.Concat(grouping.Found, grouping.Strays) {
		example := found.Example()
		switch {
		case found.Period == 0 && watch.HasPodFile && (example.Container == "" || slices.Contains(p.inSpec, example.Container)):
			addOther(watch, example, record.EntryNotInSpec, len(found.Runs))
		case len(watch.Schedules) >= maxSchedules:
			watch.OmittedRuns += len(found.Runs)
		default:
			watch.Schedules = append(watch.Schedules, p.schedule(found, shownRun(example), cmp.Or(example.Container, p.app)))
		}
	}
	for _, entry := range log.Runs {
		switch entry.Origin {
		case execwatch.OtherContainer:
			addOther(watch, entry, record.EntryOtherContainer, 1)
		case execwatch.Terminal:
			addOther(watch, entry, record.EntryTerminal, 1)
		}
	}
	return watch
}

// addOther records a process that is no probe. It keeps only the program's name, since a colleague's command line may
// hold secrets.
func addOther(w *record.ExecProbes, entry execwatch.Run, why record.EntryKind, runs int) {
	name := "unknown"
	if len(entry.Names) > 0 {
		name = safetext.Escape(entry.Names[0])
	}
	switch i := slices.IndexFunc(w.NotProbes, func(e record.OtherEntry) bool { return e.Name == name && e.Kind == why }); {
	case i >= 0:
		w.NotProbes[i].Runs += runs
	case len(w.NotProbes) < maxOthers:
		w.NotProbes = append(w.NotProbes, record.OtherEntry{Name: name, Kind: why, Runs: runs})
	default:
		w.OmittedRuns += runs
	}
}

// declaredSchedule shows the command as the spec has it, so that the values of $(NAME) variables stay out of the report.
func (p *watchedPod) declaredSchedule(found execwatch.Schedule, declared execwatch.Declared, spec record.ExecSpec) record.ExecSchedule {
	schedule := p.schedule(found, shownCommand(declared.Command), declared.Container)
	schedule.Spec = &spec
	return schedule
}

func (p *watchedPod) schedule(found execwatch.Schedule, command, container string) record.ExecSchedule {
	schedule := record.ExecSchedule{
		Command: command, Container: safetext.Escape(container), PeriodS: seconds(found.Period),
		CPULimitCores: p.limits[container], RunCount: len(found.Runs),
	}
	for _, entry := range found.Runs[max(len(found.Runs)-maxRunsPerSchedule, 0):] {
		schedule.Shell = cmp.Or(schedule.Shell, entry.Shell)
		schedule.Runs = append(schedule.Runs, record.ExecRun{
			StartS: seconds(entry.Start), WallMs: run.Millis(entry.Wall), CPUMs: run.Millis(entry.CPU),
			SetupCPUMs: run.Millis(entry.SetupCPU), PeakBytes: entry.PeakBytes, PausedMs: run.Millis(entry.Paused),
			LeftBehind: entry.LeftBehind, Running: entry.Running,
		})
	}
	if schedule.Shell == "sh" && p.shIsBash && container == p.app {
		schedule.Shell = "bash"
	}
	return schedule
}

func shownRun(entry execwatch.Run) string {
	switch {
	case len(entry.Commands) > 0:
		return shownCommand(entry.Commands[0])
	case len(entry.Names) > 0:
		return "[" + safetext.Escape(entry.Names[0]) + "]"
	}
	return "[unknown]"
}

func shownCommand(argv []string) string {
	return safetext.Clip(safetext.Escape(safetext.MaskCommand(argv)), maxShownCommandBytes)
}

func seconds(d time.Duration) float64 { return math.Round(d.Seconds()*100) / 100 }
