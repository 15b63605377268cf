package probes

import (
	"time"

	"podtriage/probes/internal/app"
	"podtriage/probes/internal/connect"
	"podtriage/probes/internal/dns"
	"podtriage/probes/internal/env"
	"podtriage/probes/internal/exec"
	"podtriage/probes/internal/execprobes"
	"podtriage/probes/internal/http"
	"podtriage/probes/internal/node"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/pace"
	"podtriage/probes/internal/shared/place"
	"podtriage/probes/internal/stacks"
	"podtriage/probes/record"
)

// newTable lists the sensors in the order in which they start. Each Collector has a table of its own.
func newTable() []definition {
	return []definition{
		{
			sensor: record.SensorEnv, exclusive: true,
			measure: into(func(s *record.Snapshot) **record.Env { return &s.Env }, env.Measure),
		},
		{
			sensor: record.SensorExec, exclusive: true, crowds: exec.Crowds,
			measure: into(func(s *record.Snapshot) **record.Exec { return &s.Exec }, exec.Measure),
		},
		{
			sensor: record.SensorConnect, steerable: true,
			measure: into(func(s *record.Snapshot) **record.Connect { return &s.Connect }, new(connect.Sensor).Measure),
		},
		{
			sensor: record.SensorDNS, perTarget: true,
			measure: into(func(s *record.Snapshot) **record.DNS { return &s.DNS }, dns.Measure),
		},
		{
			sensor: record.SensorHTTP, perTarget: true,
			measure: into(func(s *record.Snapshot) **record.HTTP { return &s.HTTP }, http.Measure),
		},
		{
			sensor: record.SensorExecProbes, passive: true,
			measure: into(func(s *record.Snapshot) **record.ExecProbes { return &s.ExecProbes }, execprobes.Measure),
			then:    into(func(s *record.Snapshot) **record.Exec { return &s.Exec }, exec.MeasureExecProbeShells),
		},
		{
			sensor: record.SensorApp, passive: true, early: true,
			measure: into(func(s *record.Snapshot) **record.Vitals { return &s.Vitals }, app.Measure),
		},
		{
			sensor: record.SensorStacks, with: record.SensorApp, passive: true, early: true,
			measure: into(func(s *record.Snapshot) **record.Stacks { return &s.Stacks }, stacks.Measure),
		},
		{
			sensor: record.SensorNode, passive: true,
			measure: into(func(s *record.Snapshot) **record.Node { return &s.Node }, node.Measure),
		},
	}
}

func locate(in *run.Inputs) (record.Place, *record.App, error) { return place.Locate(in) }

func newPacer(in *run.Inputs) *pace.Pacer { return pace.ForPod(in.Place, in.App, in.Pod) }

func containerStates(in *run.Inputs, now time.Time) []record.ContainerState {
	return place.ContainerStates(in, now)
}
