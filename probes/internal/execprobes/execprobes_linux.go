// Package execprobes is the sensor that watches the kubelet's exec probes run. Its command is "probes".
package execprobes

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"podtriage/internal/manifest"
	"podtriage/internal/method"
	"podtriage/internal/safetext"
	"podtriage/probes/internal/execprobes/execwatch"
	"podtriage/probes/internal/kernel/cgroup"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/place"
	"podtriage/probes/internal/shared/podstate"
	"podtriage/probes/record"
)

const (
	// namedWindow holds three runs of an exec probe with the default period of 10 s.
	namedWindow = 35 * time.Second
	// lastRunWait is added to a probe's period, so that a run that starts at the last moment is seen to finish.
	lastRunWait = 900 * time.Millisecond

	// These keep the saved report small.
	maxSchedules         = 24
	maxOthers            = 8
	maxRunsPerSchedule   = 128
	maxShownCommandBytes = 1000
)

// Measure runs the sensor.
func Measure(ctx context.Context, r *run.Run, publish func(*record.ExecProbes)) {
	if blind := whyBlind(r.Inputs); blind != "" {
		none := blind == record.WatchHostNamespace && place.IsThisPod(r.Pod, r.Place) && !hasExecProbe(&r.Pod.Spec)
		publish(&record.ExecProbes{Done: true, Blind: blind, NoneDeclared: none})
		return
	}
	pod := surveyPod(r.Inputs)
	pod.began = time.Now()
	window := pod.window(r)
	publish(pod.record(execwatch.Log{}, window))

	watching, cancel := context.WithTimeout(ctx, window)
	defer cancel()
	config := execwatch.Config{FS: procfs.Default, Containers: pod.containers, CPULimitCores: pod.limits[pod.app], Pace: r.Pace}
	log, err := execwatch.Watch(watching, config, func(log execwatch.Log) {
		publish(pod.record(log, window))
		r.Progress(min(float64(log.Covered.To)/float64(window), 0.99))
	})
	if err != nil {
		publish(&record.ExecProbes{Done: true, Blind: record.WatchDenied, Error: safetext.Escape(err.Error())})
		return
	}
	result := pod.record(log, window)
	result.Done = true
	publish(result)
}

// window is how long to watch. A default run is lengthened until each probe with an ordinary period runs at least once.
func (p *watchedPod) window(r *run.Run) time.Duration {
	window := r.Window
	switch {
	case r.Options.Duration > 0:
		return window
	case r.Named:
		return namedWindow
	}
	for _, probe := range p.declared {
		if !probe.Startup && probe.Period <= method.OrdinaryProbePeriod {
			window = max(window, probe.Period+lastRunWait)
		}
	}
	return window
}

func whyBlind(in *run.Inputs) record.WatchBlindness {
	switch {
	case in.App == nil:
		return record.WatchNoPod
	case in.Place.HostPID || execwatch.InHostNamespace(procfs.Default):
		return record.WatchHostNamespace
	case !execwatch.SeesOthers(procfs.Default):
		return record.WatchDenied
	case in.App.PID == 0:
		return record.WatchOwnNamespace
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
	began      time.Time // when the watch began
	app        string    // the app's container; empty if the kubelet did not make it
	containers []string  // the containers whose processes we can see, and which may have exec probes
	limits     map[string]float64
	shIsBash   bool // in the app's container
	onGKE      bool
	// inSpec names the containers of the pod file. It is empty if the file lacks the app's.
	inSpec     []string
	declared   []execwatch.Declared
	specs      []record.ExecSpec // parallel to declared
	outOfSight []record.ExecSchedule
}

func surveyPod(in *run.Inputs) *watchedPod {
	pod := &watchedPod{app: in.App.Container, limits: map[string]float64{}, shIsBash: shIsBash(procfs.Default.Process(in.App.PID))}
	if pod.app != "" {
		pod.containers = append(execwatch.Containers(procfs.Default), pod.app)
		if !in.App.SameContainer {
			ours := procfs.Default.Self().Container().Name
			pod.containers = slices.DeleteFunc(pod.containers, func(name string) bool { return name == ours })
		}
	}
	if in.Pod != nil {
		pod.readSpec(in.Pod)
	}
	if group, err := cgroup.Of(in.App.PID); err == nil {
		if cpu, err := group.CPU(); err == nil && cpu.Cores() > 0 {
			pod.limits[pod.app] = cpu.Cores()
		}
	}
	return pod
}

func (p *watchedPod) readSpec(pod *manifest.Pod) {
	spec := &pod.Spec
	containers := spec.LongRunning()
	if p.app != "" && !slices.ContainsFunc(containers, func(c manifest.Container) bool { return c.Name == p.app }) {
		return
	}
	p.onGKE = strings.HasPrefix(spec.NodeName, "gke-") || strings.HasPrefix(spec.NodeName, "gk3-") // the second is Autopilot's
	for _, c := range containers {
		p.inSpec = append(p.inSpec, c.Name)
		p.limits[c.Name] = float64(c.Resources.Limits.CPU.MilliValue()) / 1000
		if spec.ShareProcessNamespace && p.app != "" {
			p.containers = append(p.containers, c.Name)
		}
		for _, probe := range c.Probes() {
			if probe.Exec != nil {
				p.declare(&c, probe, podstate.Of(pod, &c, time.Now()))
			}
		}
	}
}

func (p *watchedPod) declare(c *manifest.Container, probe manifest.NamedProbe, state record.ContainerState) {
	spec := record.ExecSpec{
		Kind: string(probe.Kind), PeriodS: probe.PeriodSeconds, TimeoutS: probe.TimeoutSeconds, FailureThreshold: probe.FailureThreshold,
		OutOfSight: p.app != "" && !slices.Contains(p.containers, c.Name),
	}
	if i := slices.IndexFunc(c.Ports, func(port manifest.ContainerPort) bool { return port.Protocol == "TCP" }); i >= 0 {
		spec.Port = c.Ports[i].ContainerPort
	}
	declared := execwatch.Declared{
		Container: c.Name, Command: probe.Exec.Command, Period: max(probe.Period(), time.Second), Startup: probe.Kind == manifest.Startup,
	}
	if state.AgeS > 0 { // else the file does not say when the container started
		spec.DelayLeftS = max(probe.InitialDelaySeconds-int(state.AgeS), 0)
		declared.Waiting = spec.DelayLeftS > 0 || !declared.Startup && c.StartupProbe != nil && !state.Started
	}
	if spec.OutOfSight {
		p.outOfSight = append(p.outOfSight, p.declaredSchedule(execwatch.Schedule{Period: declared.Period}, declared, spec))
	} else {
		p.declared = append(p.declared, declared)
		p.specs = append(p.specs, spec)
	}
}

// shIsBash is true of Red Hat's and Amazon's images. It needs access to the app.
func shIsBash(app procfs.Process) bool {
	target, _ := os.Readlink(app.Path("root/bin/sh"))
	return path.Base(target) == "bash"
}
