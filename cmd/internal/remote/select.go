package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/manifest"
)

// Pods lists the pods that a label selector matches, by name.
func Pods(ctx context.Context, client kubectl.Client, selector string) ([]Target, error) {
	return list(ctx, client, "pods", "--selector="+selector)
}

// Nodes lists the nodes that a label selector matches, by name.
func Nodes(ctx context.Context, client kubectl.Client, selector string) ([]Target, error) {
	return list(ctx, client, "nodes", "--selector="+selector)
}

func list(ctx context.Context, client kubectl.Client, what ...string) (targets []Target, err error) {
	err = client.List(ctx, func(r io.Reader) error {
		return manifest.Read(r, func(o manifest.Object) error {
			if o.Pod != nil {
				targets = append(targets, PodTarget(o.Pod))
			} else if o.Node != nil {
				targets = append(targets, Target{Node: o.Node.Metadata.Name})
			}
			return nil
		})
	}, what...)
	slices.SortFunc(targets, func(a, b Target) int { return cmp.Compare(a.Name(), b.Name()) })
	return targets, err
}

// Find gives the pod or node that POD or TYPE/NAME names, or else the pods of that workload or Service.
// It gives a rollout a moment to end, and says so through note.
func Find(ctx context.Context, client kubectl.Client, name string, note func(string)) (targets []Target, group bool, err error) {
	if !strings.Contains(name, "/") {
		name = "pod/" + name
	}
	var raw json.RawMessage
	if err := client.Get(ctx, name, &raw); err != nil {
		return nil, false, err
	}
	var o owner
	if err := json.Unmarshal(raw, &o); err != nil {
		return nil, false, fmt.Errorf("cannot read what kubectl gave for %s: %w", name, err)
	}
	switch o.Kind {
	case "Node":
		return []Target{{Node: o.Metadata.Name}}, false, nil
	case "Pod":
		pod, err := manifest.ParsePod(raw)
		if err != nil {
			return nil, false, fmt.Errorf("%s: %w", name, err)
		}
		return []Target{PodTarget(pod)}, false, nil
	}
	selector := selectorText(o.Spec.Selector)
	if selector == "" {
		return nil, true, &CallError{name + " selects no pods; name a pod, a workload or a Service with a selector, or use -l"}
	}
	client = client.In(o.Metadata.Namespace)
	if o.rollsOut() {
		note(fmt.Sprintf("%s is rolling out; waiting up to %v for its new pods.", name, rolloutWait))
		if _, err := client.Output(ctx, "rollout", "status", name, "--timeout="+rolloutWait.String()); err != nil {
			note("The rollout is not known to have ended, so an old pod may be examined, or be deleted meanwhile.")
		}
	}
	targets, err = Pods(ctx, client, selector)
	return slices.DeleteFunc(targets, func(t Target) bool { return !o.has(t.Pod) }), true, err
}

// owner is any object that may select pods.
type owner struct {
	Kind     string
	Metadata ownerName
	Spec     struct{ Selector json.RawMessage }
	Status   json.RawMessage // each kind's is different
}

type ownerName struct {
	Name, Namespace string
	Generation      int64
}

// rolloutWait covers the rollout of a fix to a few pods, and costs little if the rollout is stuck.
const rolloutWait = 20 * time.Second

// rollsOut is true while a workload has pods of an older template, or has not seen the newest.
func (o owner) rollsOut() bool {
	var s struct {
		ObservedGeneration, Replicas, UpdatedReplicas, CurrentNumberScheduled, UpdatedNumberScheduled int64
	}
	if !slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, o.Kind) || json.Unmarshal(o.Status, &s) != nil {
		return false
	}
	return s.ObservedGeneration < o.Metadata.Generation || s.UpdatedReplicas < s.Replicas ||
		s.UpdatedNumberScheduled < s.CurrentNumberScheduled
}

// has leaves out another workload's pods, such as a canary's, that the selector matches too.
func (o owner) has(pod *manifest.Pod) bool {
	controller, _ := pod.Metadata.Controller()
	switch o.Kind {
	case "Deployment":
		return controller.Name == o.Metadata.Name+"-"+pod.Metadata.Labels["pod-template-hash"] || o.namesCutShort()
	case "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "ReplicationController":
		return controller.Kind == o.Kind && controller.Name == o.Metadata.Name
	}
	return true
}

// namesCutShort is true of a name that leaves its ReplicaSets' names no room for the hash.
func (o owner) namesCutShort() bool {
	const longestName, hash = 253, len("-0123456789")
	return len(o.Metadata.Name) > longestName-hash
}

// selectorText writes a workload's selector, or a Service's plain labels, as -l takes them.
// It is empty for one that it does not understand, which must never select more than was meant.
func selectorText(raw json.RawMessage) string {
	var selector struct {
		MatchLabels      map[string]string
		MatchExpressions []struct {
			Key, Operator string
			Values        []string
		}
	}
	if json.Unmarshal(raw, &selector.MatchLabels) != nil {
		selector.MatchLabels = nil
		if json.Unmarshal(raw, &selector) != nil {
			return ""
		}
	}
	var terms []string
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		terms = append(terms, key+"="+selector.MatchLabels[key])
	}
	for _, e := range selector.MatchExpressions {
		switch e.Operator {
		case "In", "NotIn":
			terms = append(terms, fmt.Sprintf("%s %s (%s)", e.Key, strings.ToLower(e.Operator), strings.Join(e.Values, ",")))
		case "Exists":
			terms = append(terms, e.Key)
		case "DoesNotExist":
			terms = append(terms, "!"+e.Key)
		default:
			return ""
		}
	}
	return strings.Join(terms, ",")
}

// PickOne prefers a pod whose app runs, then any that can take a debug container. Of those it
// takes the newest, which during a rollout is the one that has the fix.
func PickOne(targets []Target, container string) Target {
	rank := func(t Target) int {
		app, err := appContainer(t.Pod, container)
		switch {
		case err != nil || checkRunning(t.Pod) != nil:
			return 2
		case t.Pod.StatusOf(app.Name).State.Running == nil:
			return 1
		}
		return 0
	}
	return slices.MinFunc(targets, func(a, b Target) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Pod.Metadata.CreationTimestamp, a.Pod.Metadata.CreationTimestamp))
	})
}
