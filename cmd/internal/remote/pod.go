package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/manifest"
	"podtriage/probes"
	"podtriage/probes/record"
)

// restartLag is how long the kubelet may take to report that a container has ended.
const restartLag = 3 * time.Second

// Scope is what Examine looks at besides the app's container.
type Scope struct {
	// OtherArgs are podtriage's arguments for each of the pod's other containers. With none, they are left alone.
	OtherArgs []string
	NoLogs    bool
	// Follow also looks up the peers that hold much of the time. Awaited is for a pod that --follow has come to.
	Follow, Awaited bool
}

// Examine examines a node, or the whole of a pod: its containers, what the kubelet saw, and the
// owners of the peers that are blamed. It adds no container that the pod lacks the memory for.
func (r *Runner) Examine(ctx context.Context, target Target, scope Scope) (Outcome, error) {
	if target.Pod == nil {
		return r.run(ctx, target)
	}
	others := r.others(target, scope)
	room := r.findRoom(ctx, target, 1+len(others), true)
	switch {
	case ctx.Err() != nil:
		return Outcome{}, ctx.Err()
	case room.fits == 0:
		return r.examineFromOutside(ctx, target, scope, room)
	case room.blind:
		target.blind = true
		r.Note(fmt.Sprintf("The free memory of pod %s is not known, so it gets one debug container at a time. "+
			"The right to get nodes/proxy, or a metrics server, would show it.", target.Name()))
	}
	runs := r.startOthers(ctx, others, room)
	defer runs.stop()
	outcome, err := r.run(ctx, target)
	if full, ok := errors.AsType[*noRoomError](err); ok {
		return r.examineFromOutside(ctx, target, scope, full.room)
	}
	if err != nil {
		return r.explainFailure(ctx, target, scope, room, err)
	}
	rep := &outcome.Report
	otherContainers := runs.finish(rep.Measurements.Vitals, r.Deadline)
	pod := r.refetch(ctx, target)
	learn(rep, func(s *record.Snapshot) {
		s.Headroom = room.record
		s.OtherContainers = otherContainers
		s.Awaited = scope.Awaited
		s.Containers = withRestarts(s.Containers, target.Pod, pod)
	})
	r.addHistories(ctx, pod, rep, scope)
	if !scope.NoLogs {
		r.countFailures(ctx, target.Pod, rep)
	}
	learn(rep, func(s *record.Snapshot) { s.PeerOwners = r.peerOwners(ctx, target, *rep, scope) })
	return outcome, nil
}

// examineFromOutside reports what the API and the kubelet tell of a pod that is too full to enter.
func (r *Runner) examineFromOutside(ctx context.Context, target Target, scope Scope, room room) (Outcome, error) {
	rep, err := r.reportFromOutside(ctx, target, r.refetch(ctx, target), scope, room)
	return Outcome{Report: rep, Local: true}, err
}

// explainFailure reports from the kubelet's word alone if a container ended during the run, or the run
// was starved. Any other failure stands.
func (r *Runner) explainFailure(ctx context.Context, target Target, scope Scope, room room, failure error) (Outcome, error) {
	if _, wrong := errors.AsType[*CallError](failure); wrong || !target.Runs() || ctx.Err() != nil {
		return Outcome{}, failure
	}
	pod := r.refetch(ctx, target)
	if len(endedSince(target.Pod, pod)) == 0 && room.record != nil && pause(ctx, restartLag) == nil {
		pod = r.refetch(ctx, target)
	}
	ended := endedSince(target.Pod, pod)
	if len(ended) == 0 && !errors.Is(failure, errDeadline) {
		return Outcome{}, failure
	}
	rep, err := r.reportFromOutside(ctx, target, pod, scope, room)
	if err != nil {
		return Outcome{}, failure
	}
	why := "The run failed: " + failure.Error() + "."
	if len(ended) > 0 {
		why = "Container " + ended[0] + " ended during the run."
	}
	r.Note(why + " This report has only what the kubelet saw.")
	return Outcome{Report: rep, Local: true}, nil
}

// reportFromOutside judges the pod as it is now, with no measurement from inside it.
func (r *Runner) reportFromOutside(ctx context.Context, target Target, now *manifest.Pod, scope Scope, room room) (report.Report, error) {
	app, err := appContainer(now, r.Container)
	if err != nil {
		return report.Report{}, err
	}
	snapshot := record.Snapshot{
		StartedAt: time.Now().UTC(),
		Place:     record.Place{InPod: true, Pod: target.Name(), Namespace: target.Namespace(), Node: target.Node},
		Plugin:    new(r.plugin()),
		Headroom:  room.record,
	}
	if room.fits > 0 {
		snapshot.Progress = []record.Progress{{Sensor: record.SensorApp, State: record.Stopped}}
	}
	snapshot.Containers, err = probes.ContainerStates(mustJSON(now), app.Name, snapshot.StartedAt)
	if err != nil {
		return report.Report{}, err
	}
	// A pod that was left untouched cannot have been harmed.
	if room.fits > 0 || room.record.Source == record.FromCgroup {
		snapshot.Containers = withRestarts(snapshot.Containers, target.Pod, now)
	}
	rep := checks.Evaluate(snapshot)
	r.addHistories(ctx, now, &rep, scope)
	return rep, nil
}

// refetch gives the pod as it is now, or as it was if it cannot be read or has been replaced.
func (r *Runner) refetch(ctx context.Context, target Target) *manifest.Pod {
	found, _, err := Find(ctx, r.Client.In(target.Namespace()), target.String(), r.Note)
	if err != nil || len(found) != 1 || found[0].Pod == nil || found[0].Pod.Metadata.UID != target.Pod.Metadata.UID {
		return target.Pod
	}
	return found[0].Pod
}

// endedSince names the containers that were running before, and have ended or restarted since.
func endedSince(before, now *manifest.Pod) (names []string) {
	if now.Metadata.DeletionTimestamp != "" {
		return nil
	}
	for _, c := range before.Spec.LongRunning() {
		was, is := before.StatusOf(c.Name), now.StatusOf(c.Name)
		if was.State.Running != nil && (is.RestartCount > was.RestartCount || is.State.Running == nil) {
			names = append(names, c.Name)
		}
	}
	return names
}

// withRestarts brings the state of each container that ended during the run up to date, and marks it.
func withRestarts(states []record.ContainerState, before, now *manifest.Pod) []record.ContainerState {
	ended := endedSince(before, now)
	if len(ended) == 0 {
		return states
	}
	current, _ := probes.ContainerStates(mustJSON(now), "", time.Now()) // it was parsed before
	states = slices.Clone(states)
	for _, state := range current {
		if !slices.Contains(ended, state.Name) {
			continue
		}
		state.EndedDuringRun = true
		at := slices.IndexFunc(states, func(old record.ContainerState) bool { return old.Name == state.Name })
		if at < 0 {
			states = append(states, state)
			continue
		}
		state.App = states[at].App
		states[at] = state
	}
	return states
}
