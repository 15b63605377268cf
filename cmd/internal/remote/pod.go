package remote

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes"
	"podtriage/probes/record"
)

// Scope is what Examine looks at besides the app's container.
type Scope struct {
	// OtherArgs are podtriage's arguments for each of the pod's other containers. With none, they are left alone.
	OtherArgs []string
	NoLogs    bool
}

// Examine is Run for the whole of a pod: it adds the other containers, what the kubelet saw, and
// the owners of the peers that are blamed.
func (r *Runner) Examine(ctx context.Context, target Target, scope Scope) (Outcome, error) {
	if target.Pod == nil {
		return r.Run(ctx, target)
	}
	others := r.startOthers(ctx, target, scope)
	defer others.stop()
	outcome, err := r.Run(ctx, target)
	if err != nil {
		return r.examineEnded(ctx, target, scope, err)
	}
	rep := &outcome.Report
	learn(rep, func(s *record.Snapshot) { s.OtherContainers = others.wait() })
	r.addHistories(ctx, target.Pod, rep, scope)
	if !scope.NoLogs {
		r.countFailures(ctx, target.Pod, rep)
	}
	learn(rep, func(s *record.Snapshot) { s.PeerOwners = r.peerOwners(ctx, target, *rep) })
	return outcome, nil
}

// examineEnded reports from the kubelet's word alone, when the app's end took the debug container with it.
// Any other failure stands.
func (r *Runner) examineEnded(ctx context.Context, target Target, scope Scope, failure error) (Outcome, error) {
	app, err := appContainer(target.Pod, r.Container)
	if _, wrong := errors.AsType[*CallError](failure); wrong || err != nil || !target.Runs() {
		return Outcome{}, failure
	}
	pod := r.refetch(ctx, target)
	if pod == nil || !endedBetween(target.Pod.StatusOf(app.Name), pod.StatusOf(app.Name)) {
		return Outcome{}, failure
	}
	now := time.Now().UTC()
	states, err := probes.ContainerStates(mustJSON(pod), app.Name, now)
	if err != nil {
		return Outcome{}, failure
	}
	rep := checks.Evaluate(record.Snapshot{
		StartedAt:  now,
		Place:      record.Place{InPod: true, Pod: target.Name(), Namespace: target.Namespace(), Node: target.Node},
		Progress:   []record.Progress{{Sensor: record.SensorApp, State: record.Stopped}},
		Containers: states,
		Plugin:     new(r.plugin()),
	})
	r.addHistories(ctx, pod, &rep, scope)
	if len(rep.Diagnoses) == 0 {
		return Outcome{}, failure
	}
	r.Note("Container " + app.Name + " ended during the run, so this report has only what the kubelet saw.")
	return Outcome{Report: rep, Local: true}, nil
}

// refetch is nil if the pod cannot be read, or has been replaced by one of its name.
func (r *Runner) refetch(ctx context.Context, target Target) *manifest.Pod {
	found, _, err := Find(ctx, r.Client.In(target.Namespace()), target.String(), r.Note)
	if err != nil || len(found) != 1 || found[0].Pod == nil || found[0].Pod.Metadata.UID != target.Pod.Metadata.UID {
		return nil
	}
	return found[0].Pod
}

func endedBetween(before, after manifest.ContainerStatus) bool {
	return after.RestartCount > before.RestartCount || before.State.Running != nil && after.State.Running == nil
}

// learn adds facts to a report, and takes in the results that they change. The other verdicts stay
// those of the podtriage that measured, which may be of another release.
func learn(rep *report.Report, add func(*record.Snapshot)) {
	known := rep.Measurements
	add(&rep.Measurements)
	if reflect.DeepEqual(known, rep.Measurements) {
		return
	}
	before := checks.Evaluate(known).Results
	after := checks.Evaluate(rep.Measurements).Results
	for _, result := range before {
		if !slices.ContainsFunc(after, sameCheck(result)) {
			rep.Results = slices.DeleteFunc(rep.Results, sameCheck(result))
		}
	}
	for _, result := range after {
		unchanged := slices.ContainsFunc(before, func(old report.Result) bool { return reflect.DeepEqual(old, result) })
		switch at := slices.IndexFunc(rep.Results, sameCheck(result)); {
		case unchanged:
		case at >= 0:
			rep.Results[at] = result
		default:
			rep.Results = append(rep.Results, result)
		}
	}
	slices.SortStableFunc(rep.Results, func(a, b report.Result) int { return a.Status.Compare(b.Status) })
	if len(rep.Results) > 0 {
		rep.Status = rep.Results[0].Status
	}
	rep.Diagnoses = checks.Diagnose(*rep)
}

func sameCheck(result report.Result) func(report.Result) bool {
	return func(other report.Result) bool { return other.ID == result.ID && other.Subject == result.Subject }
}

const maxQuoteBytes = 240

// quote makes foreign text fit for a report. It masks before it cuts, since half a secret may no longer look like one.
func quote(text string) string {
	return safetext.Clip(safetext.Escape(safetext.MaskText(text)), maxQuoteBytes)
}
