package lint

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"podtriage/checks"
	"podtriage/probes/record"
)

// Report reads the objects of one stream, such as `kubectl get -o json`, and judges them.
func Report(ctx context.Context, r io.Reader, options Options) (checks.Report, error) {
	in := NewInput(options)
	if err := in.Add(ctx, "", r); err != nil {
		return checks.Report{}, err
	}
	return in.Report()
}

// Report judges the objects so far.
func (in *Input) Report() (checks.Report, error) {
	if in.objects == 0 && !in.options.AllServices {
		return checks.Report{}, ErrNoObjects
	}
	return checks.Evaluate(record.Snapshot{
		StartedAt: in.started, ElapsedS: time.Since(in.started).Round(time.Millisecond).Seconds(), Manifests: in.record(),
	}), nil
}

func (in *Input) record() *record.Manifests {
	nodes := in.nodeCount()
	workloads := in.workloads(nodes)
	record := &record.Manifests{
		Objects: in.objects, Workloads: len(workloads),
		ServicesKnown: len(in.services) > 0 || in.options.AllServices,
		ExecProbes:    execProbes(workloads, nodes),
	}
	namespaces := in.namespaces(workloads)
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		record.Namespaces = append(record.Namespaces, namespaces[name].record(name))
	}
	return record
}
