package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/render"
	"podtriage/internal/safetext"
	"podtriage/internal/traffic"
)

const (
	// maxBlindFailures of the image or the arguments, with no success, show that every pod would fail.
	maxBlindFailures = 3
	// maxPilots keeps a name that resolves nowhere from making the whole fleet go one by one.
	maxPilots = 3
)

// sweep is a fleet's run in progress.
type sweep struct {
	*call
	runner  *remote.Runner
	targets []remote.Target
	overCap error // why the members that are left may not run

	mu                          sync.Mutex
	members                     []fleet.Member
	done, reports, sharedFaults int
	wrongCall, printErr         error
}

// run examines every target, atOnce at a time. total is how many of them can be examined.
func (s *sweep) run(ctx context.Context, total, atOnce int) {
	first := 0
	if s.needsPilot(total, atOnce) {
		first = s.pilot(ctx, total, atOnce)
	}
	inParallel(atOnce, len(s.targets)-first, func(i int) { s.examine(ctx, first+i) })
}

// pilot runs the first member alone, as only a report can tell whether a name stands for an address
// that has a safety cap. It sets the others' share by that, and returns how many targets it used.
func (s *sweep) pilot(ctx context.Context, total, atOnce int) (used int) {
	found := unknownScope
	for tries := 0; found == unknownScope && tries < maxPilots && used < len(s.targets); used++ {
		if s.targets[used].Runs() {
			tries++
		}
		s.examine(ctx, used)
		if s.members[used].Report != nil {
			found = scopeIn(s.members[used].Report.Measurements)
		}
	}
	switch {
	case found == uncapped:
		s.runner.Args = s.PodArgs(atOnce)
	case total > traffic.PublicCap:
		s.overCap = fmt.Errorf("not touched, as %s, which gets %d attempts from the whole fleet, and this one has %d members; %s",
			found, traffic.PublicCap, total, liftTheCap)
	}
	return used
}

// inParallel calls work for 0 to count-1, so many at once.
func inParallel(atOnce, count int, work func(int)) {
	next := make(chan int)
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for i := range next {
				work(i)
			}
		})
	}
	for i := range count {
		next <- i
	}
	close(next)
	workers.Wait()
}

func (s *sweep) examine(ctx context.Context, i int) {
	var outcome remote.Outcome
	err := s.whyNot(ctx)
	if err == nil {
		outcome, err = s.runner.Examine(ctx, s.targets[i], s.scope())
	}
	s.record(i, outcome, err)
}

// whyNot says why no further member is to be touched.
func (s *sweep) whyNot(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return errors.New("not touched, as the run was interrupted")
	case s.reports == 0 && s.sharedFaults >= maxBlindFailures:
		return errors.New("not touched, as the first ones all failed for their image or arguments")
	}
	return s.overCap
}

func (s *sweep) record(i int, outcome remote.Outcome, err error) {
	target := s.targets[i]
	member := fleet.Member{Name: target.Name(), Node: target.Node}
	if target.Pod != nil {
		member.IP = target.Pod.Status.PodIP
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	state := "no report"
	if err == nil {
		member.Report = &outcome.Report
		state = "done"
		s.reports++
		noteVersion(s.runner, outcome.Report)
	} else {
		member.Error = safetext.Escape(err.Error())
	}
	if _, wrong := errors.AsType[*remote.CallError](err); wrong {
		s.wrongCall = err
	}
	if errors.Is(err, remote.ErrImage) || errors.Is(err, remote.ErrUpload) || errors.Is(err, remote.ErrWrongImage) ||
		errors.Is(err, remote.ErrArguments) {
		s.sharedFaults++
	}
	s.members[i] = member
	s.done++
	s.narrate(fmt.Sprintf("[%d/%d] %s: %s", s.done, len(s.members), member.Name, state))
	if s.Output == render.FormatNDJSON && s.printErr == nil {
		s.printErr = render.FleetEvent(os.Stdout, member)
	}
}
