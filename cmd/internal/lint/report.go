package lint

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// maxUnreadListed keeps a folder of unrendered templates from filling the report.
const maxUnreadListed = 10

// Report reads the objects of one stream, such as `kubectl get -o json`, and judges them.
func Report(ctx context.Context, r io.Reader, options Options) (report.Report, error) {
	in := NewInput(options)
	if err := in.Add(ctx, "", r); err != nil {
		return report.Report{}, err
	}
	return in.Report()
}

// Report judges the objects so far.
func (in *Input) Report() (report.Report, error) {
	if in.objects == 0 && !in.options.AllServices {
		return report.Report{}, ErrNoObjects
	}
	return checks.Evaluate(record.Snapshot{
		StartedAt: in.started, ElapsedS: time.Since(in.started).Round(time.Millisecond).Seconds(), Manifests: in.record(),
	}), nil
}

func (in *Input) record() *record.Manifests {
	nodes := in.nodeCount()
	workloads := in.workloads(nodes)
	manifests := &record.Manifests{
		Objects: in.objects, Workloads: len(workloads),
		ServicesKnown: len(in.services) > 0 || in.options.AllServices,
		ExecProbes:    execProbes(workloads, nodes),
		UnreadFiles:   len(in.unread), Unread: in.unread[:min(len(in.unread), maxUnreadListed)],
	}
	namespaces := in.namespaces(workloads)
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		manifests.Namespaces = append(manifests.Namespaces, namespaces[name].record(name))
	}
	return manifests
}
