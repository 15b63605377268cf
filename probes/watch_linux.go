package probes

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/internal/cgroup"
	"podtriage/probes/internal/execwatch"
	"podtriage/probes/internal/procfs"
)

const (
	// namedWatch holds three runs of a probe with the default period of 10 s.
	namedWatch = 35 * time.Second

	// These keep the saved report small.
	maxWatchSchedules    = 24
	maxWatchOthers       = 8
	maxRunsPerSchedule   = 128
	maxShownCommandBytes = 1000
)

func measureWatch(ctx context.Context, r *run) {
	publish := func(record Watch) { r.publish(func(s *Snapshot) { s.Watch = &record }) }
	if blind := watchBlindness(r.inputs); blind != "" {
		none := blind == WatchHostNamespace && isThisPod(r.pod, r.place) && !hasExecProbe(&r.pod.Spec)
		publish(Watch{Done: true, Blind: blind, NoneDeclared: none})
		return
	}
	window := r.window
	if r.named && r.options.Duration == 0 {
		window = namedWatch
	}
	pod := surveyPod(r.inputs)
	publish(pod.record(execwatch.Log{}, window))

	watching, cancel := context.WithTimeout(ctx, window)
	defer cancel()
	config := execwatch.Config{FS: procfs.Default, Containers: pod.containers, CPULimitCores: pod.limits[pod.app]}
	log, err := execwatch.Watch(watching, config, func(log execwatch.Log) {
		publish(pod.record(log, window))
		r.progress(min(float64(log.Covered.To)/float64(window), 0.99))
	})
	if err != nil {
		publish(Watch{Done: true, Blind: WatchDenied, Error: safetext.Escape(err.Error())})
		return
	}
	record := pod.record(log, window)
	record.Done = true
	publish(record)
	timeProbeShells(ctx, r, record.Schedules)
}

func watchBlindness(in *inputs) WatchBlindness {
	switch {
	case in.app == nil:
		return WatchNoPod
	case in.place.HostPID || execwatch.InHostNamespace(procfs.Default):
		return WatchHostNamespace
	case !execwatch.SeesOthers(procfs.Default):
		return WatchDenied
	case in.app.PID == 0:
		return WatchOwnNamespace
	}
	return ""
}

func hasExecProbe(spec *manifest.PodSpec) bool {
	for _, c := range spec.LongRunning() {
		for _, probe := range c.Probes() {
			if probe.Exec != nil {
				return true
			}
		}
	}
	return false
}

// watchedPod is what is known of the pod before the watch.
type watchedPod struct {
	app        string   // the app's container; empty if the kubelet did not make it
	containers []string // those in sight that can have probes
	limits     map[string]float64
	shIsBash   bool // in the app's container
	// inSpec names the containers of the pod file. It is empty if the file lacks the app's.
	inSpec     []string
	declared   []execwatch.Declared
	specs      []ExecSpec // of the same index
	outOfSight []ExecSchedule
}

func surveyPod(in *inputs) *watchedPod {
	pod := &watchedPod{app: in.app.Container, limits: map[string]float64{}, shIsBash: shIsBash(procfs.Default.Process(in.app.PID))}
	if pod.app != "" {
		pod.containers = append(execwatch.Containers(procfs.Default), pod.app)
		if !in.app.SameContainer {
			ours := procfs.Default.Self().Container().Name
			pod.containers = slices.DeleteFunc(pod.containers, func(name string) bool { return name == ours })
		}
	}
	if in.pod != nil {
		pod.readSpec(&in.pod.Spec)
	}
	if group, err := cgroup.Of(in.app.PID); err == nil {
		if cpu, err := group.CPU(); err == nil && cpu.Cores() > 0 {
			pod.limits[pod.app] = cpu.Cores()
		}
	}
	return pod
}

func (p *watchedPod) readSpec(spec *manifest.PodSpec) {
	containers := spec.LongRunning()
	if p.app != "" && !slices.ContainsFunc(containers, func(c manifest.Container) bool { return c.Name == p.app }) {
		return
	}
	for _, c := range containers {
		p.inSpec = append(p.inSpec, c.Name)
		p.limits[c.Name] = float64(c.Resources.Limits.CPU.MilliValue()) / 1000
		if spec.ShareProcessNamespace && p.app != "" {
			p.containers = append(p.containers, c.Name)
		}
		for _, probe := range c.Probes() {
			if probe.Exec != nil {
				p.declare(&c, probe)
			}
		}
	}
}

func (p *watchedPod) declare(c *manifest.Container, probe manifest.NamedProbe) {
	spec := ExecSpec{
		Kind: string(probe.Kind), PeriodS: probe.PeriodSeconds, TimeoutS: probe.TimeoutSeconds, FailureThreshold: probe.FailureThreshold,
		OutOfSight: p.app != "" && !slices.Contains(p.containers, c.Name),
	}
	if i := slices.IndexFunc(c.Ports, func(port manifest.ContainerPort) bool { return port.Protocol == "TCP" }); i >= 0 {
		spec.Port = c.Ports[i].ContainerPort
	}
	declared := execwatch.Declared{
		Container: c.Name, Command: probe.Exec.Command, Period: max(probe.Period(), time.Second), Startup: probe.Kind == manifest.Startup,
	}
	if spec.OutOfSight {
		p.outOfSight = append(p.outOfSight, p.declaredSchedule(execwatch.Schedule{Period: declared.Period}, declared, spec))
	} else {
		p.declared, p.specs = append(p.declared, declared), append(p.specs, spec)
	}
}

func (p *watchedPod) record(log execwatch.Log, window time.Duration) Watch {
	watch := Watch{
		WatchedS: watchSeconds(log.Covered.To), PlannedS: watchSeconds(window), HasPodFile: len(p.inSpec) > 0,
		UnseenProcesses: log.Unseen, PausedMs: millis(log.Paused), OmittedRuns: log.Dropped,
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
			addOther(&watch, example, EntryNotInSpec, len(found.Runs))
		case len(watch.Schedules) >= maxWatchSchedules:
			watch.OmittedRuns += len(found.Runs)
		default:
			watch.Schedules = append(watch.Schedules, p.schedule(found, shownRun(example), cmp.Or(example.Container, p.app)))
		}
	}
	for _, run := range log.Runs {
		switch run.Origin {
		case execwatch.OtherContainer:
			addOther(&watch, run, EntryOtherContainer, 1)
		case execwatch.Terminal:
			addOther(&watch, run, EntryTerminal, 1)
		}
	}
	return watch
}

// addOther keeps only the program's name: what a colleague types is not ours to log.
func addOther(w *Watch, run execwatch.Run, why EntryKind, runs int) {
	name := "unknown"
	if len(run.Names) > 0 {
		name = safetext.Escape(run.Names[0])
	}
	switch i := slices.IndexFunc(w.NotProbes, func(e OtherEntry) bool { return e.Name == name && e.Kind == why }); {
	case i >= 0:
		w.NotProbes[i].Runs += runs
	case len(w.NotProbes) < maxWatchOthers:
		w.NotProbes = append(w.NotProbes, OtherEntry{Name: name, Kind: why, Runs: runs})
	default:
		w.OmittedRuns += runs
	}
}

// declaredSchedule shows the spec's command, in which variables are not yet expanded to their values.
func (p *watchedPod) declaredSchedule(found execwatch.Schedule, declared execwatch.Declared, spec ExecSpec) ExecSchedule {
	schedule := p.schedule(found, shownCommand(declared.Command), declared.Container)
	schedule.Spec = &spec
	return schedule
}

func (p *watchedPod) schedule(found execwatch.Schedule, command, container string) ExecSchedule {
	schedule := ExecSchedule{
		Command: command, Container: safetext.Escape(container), PeriodS: watchSeconds(found.Period),
		CPULimitCores: p.limits[container], RunCount: len(found.Runs),
	}
	for _, run := range found.Runs[max(len(found.Runs)-maxRunsPerSchedule, 0):] {
		schedule.Shell = cmp.Or(schedule.Shell, run.Shell)
		schedule.Runs = append(schedule.Runs, ExecRun{
			StartS: watchSeconds(run.Start), WallMs: millis(run.Wall), CPUMs: millis(run.CPU),
			SetupCPUMs: millis(run.SetupCPU), PeakBytes: run.PeakBytes, PausedMs: millis(run.Paused),
			LeftBehind: run.LeftBehind, Running: run.Running,
		})
	}
	if schedule.Shell == "sh" && p.shIsBash && container == p.app {
		schedule.Shell = "bash"
	}
	return schedule
}

func shownRun(run execwatch.Run) string {
	switch {
	case len(run.Commands) > 0:
		return shownCommand(run.Commands[0])
	case len(run.Names) > 0:
		return "[" + safetext.Escape(run.Names[0]) + "]"
	}
	return "[unknown]"
}

func shownCommand(argv []string) string {
	return safetext.Clip(safetext.Escape(safetext.MaskCommand(argv)), maxShownCommandBytes)
}

func watchSeconds(d time.Duration) float64 { return math.Round(d.Seconds()*100) / 100 }
