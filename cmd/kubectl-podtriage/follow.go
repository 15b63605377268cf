package main

import (
	"context"
	"fmt"
	"math"
	"sync"

	"podtriage/checks/report"
	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/follow"
	"podtriage/cmd/internal/remote"
	"podtriage/probes/record"
)

// followedWatch is the -d of a followed pod's run. With the front's default run, three tiers take under 45 s.
const followedWatch = "5s"

// followTime examines the pods that a report's time leads to, and makes the chain its answer.
func (c *call) followTime(ctx context.Context, rep *report.Report) error {
	// The user's targets, container and --force are the first pod's alone.
	next := *c
	next.Call = cli.NewCall()
	next.container = ""
	next.podSpec = nil
	next.force = false
	if err := next.ParsePassed([]string{"--duration=" + followedWatch}); err != nil {
		return err
	}
	next.Output = c.Output
	tracer := follow.Tracer{
		Cluster: &peerPods{call: &next, turns: make(chan struct{}, c.parallel)}, MaxPods: math.MaxInt, Narrate: c.narrate,
	}
	if !c.yes {
		tracer.MaxPods = maxUnasked
		c.narrate(fmt.Sprintf("--follow enters at most %d pods, up to %d steps away.", maxUnasked, follow.MaxSteps))
	}
	tracer.Trace(ctx, rep)
	return ctx.Err()
}

// peerPods is the cluster as package follow sees it.
type peerPods struct {
	*call
	turns   chan struct{} // keeps to --parallel
	targets sync.Map      // of remote.Target, by follow.Pod
	runners sync.Map      // of *remote.Runner, by runnerKey
}

func (p *peerPods) PodsBehind(ctx context.Context, owner record.PeerOwner) (pods []follow.Pod, err error) {
	targets, err := remote.PodsBehind(ctx, p.client, owner)
	if err != nil || len(targets) == 0 {
		return nil, err
	}
	for _, target := range targets {
		pod := follow.Pod{Namespace: target.Namespace(), Name: target.Name()}
		p.targets.Store(pod, target)
		pods = append(pods, pod)
	}
	return pods, p.checkRights(ctx, targets[0])
}

func (p *peerPods) Examine(ctx context.Context, pod follow.Pod, among int) (report.Report, error) {
	p.turns <- struct{}{}
	defer func() { <-p.turns }()
	target, _ := p.targets.Load(pod)
	runner := p.runnerFor(runnerKey{pod.Namespace, min(among, p.parallel)})
	scope := p.scope()
	scope.Awaited = true
	outcome, err := runner.Examine(ctx, target.(remote.Target), scope)
	return outcome.Report, err
}

type runnerKey struct {
	namespace string
	atOnce    int
}

// runnerFor lets the pods of a tier share what a runner learns of their nodes and peers.
func (p *peerPods) runnerFor(key runnerKey) *remote.Runner {
	runner := p.newRunner(key.atOnce)
	runner.Client = p.client.In(key.namespace)
	runner.Announce = p.narrate
	runner.Hurry = true
	shared, _ := p.runners.LoadOrStore(key, runner)
	return shared.(*remote.Runner)
}
