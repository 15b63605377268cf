package probes

import (
	"time"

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
	"podtriage/probes/internal/vitals"
	"podtriage/probes/record"
)

// newTable lists the probes in the order in which they start. Each Collector has a table of its own.
func newTable() []definition {
	return []definition{
		{
			probe: record.ProbeEnv, alone: true,
			measure: into(func(s *Snapshot) **record.Env { return &s.Env }, env.Measure),
		},
		{
			probe: record.ProbeExec, alone: true, crowds: exec.Crowds,
			measure: into(func(s *Snapshot) **record.Exec { return &s.Exec }, exec.Measure),
		},
		{
			probe: record.ProbeConnect, steerable: true,
			measure: into(func(s *Snapshot) **record.Connect { return &s.Connect }, new(connect.Probe).Measure),
		},
		{
			probe: record.ProbeDNS, perTarget: true,
			measure: into(func(s *Snapshot) **record.DNS { return &s.DNS }, dns.Measure),
		},
		{
			probe: record.ProbeHTTP, perTarget: true,
			measure: into(func(s *Snapshot) **record.HTTP { return &s.HTTP }, http.Measure),
		},
		{
			probe: record.ProbeWatch, passive: true,
			measure: into(func(s *Snapshot) **record.Watch { return &s.Watch }, execprobes.Measure),
			then:    into(func(s *Snapshot) **record.Exec { return &s.Exec }, exec.MeasureExecProbeShells),
		},
		{
			probe: record.ProbeVitals, passive: true, prompt: true,
			measure: into(func(s *Snapshot) **record.Vitals { return &s.Vitals }, vitals.Measure),
		},
		{
			probe: record.ProbeNode, passive: true,
			measure: into(func(s *Snapshot) **record.Node { return &s.Node }, node.Measure),
		},
	}
}

func locate(in *run.Inputs) (Place, *App, error) { return place.Locate(in) }

func newPacer(in *run.Inputs) *pace.Pacer { return pace.ForPod(in.Place, in.App, in.Pod) }

func containerStates(in *run.Inputs, now time.Time) []ContainerState {
	return place.ContainerStates(in, now)
}
