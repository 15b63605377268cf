package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
)

const (
	// maxUnasked is how many pods may get a container that cannot be removed without a question.
	maxUnasked = 10
	// maxBlindFailures of the image or the arguments, with no success, show that every pod would fail.
	maxBlindFailures = 3
)

// runFleet examines many pods or nodes.
func (c *call) runFleet(ctx context.Context, targets []remote.Target) (int, error) {
	if c.output == render.FormatTUI {
		return 0, wrongCall("a fleet has no live screen; use -o text")
	}
	running := max(countRunning(targets), 1)
	atOnce := min(c.parallel, running)
	runner, err := c.newRunner(ctx, running, atOnce)
	if err != nil {
		return 0, err
	}
	if c.dryRun {
		return verdict.Passed, printFleetCommands(ctx, runner, targets)
	}
	d := fleet.Document{Kind: "pod", Namespace: targets[0].Namespace(), Selection: c.selection()}
	if targets[0].Pod == nil {
		d.Kind = "node"
	}
	if err := c.checkRights(ctx, targets[0]); err != nil {
		return 0, err
	}
	if err := c.confirm(ctx, running, d.Kind); err != nil {
		return 0, err
	}
	c.narrate(fmt.Sprintf("Examining %s, %d at a time.", human.Plural(running, d.Kind), atOnce))
	s := &sweep{call: c, runner: runner, members: make([]fleet.Member, len(targets))}
	d.StartedAt = time.Now().UTC()
	s.run(ctx, targets, atOnce)
	d.Members = s.members
	d = fleet.Merge(d)

	printErr := errors.Join(s.printErr, render.Fleet(os.Stdout, c.output, d, render.StyleFor(os.Stdout)))
	err = c.saveAfter(printErr, func() error {
		return reportfile.Replace(c.save, func(w io.Writer) error { return render.Fleet(w, render.FormatJSON, d, render.Style{}) })
	})
	if err == nil && d.Examined() == 0 {
		err = s.wrongCall
	}
	return d.ExitCode(c.failOn), err
}

func countRunning(targets []remote.Target) (count int) {
	for _, target := range targets {
		if target.Pod == nil || remote.CheckRunning(target.Pod) == nil {
			count++
		}
	}
	return count
}

func printFleetCommands(ctx context.Context, runner *remote.Runner, targets []remote.Target) error {
	for _, target := range targets {
		if err := printCommands(ctx, runner, target); err != nil {
			if _, err := fmt.Println("#", safetext.Escape(err.Error())); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (c *call) confirm(ctx context.Context, count int, kind string) error {
	if count <= maxUnasked || c.yes {
		return nil
	}
	effect := "adds a debug container, which cannot be removed, to " + human.Plural(count, kind)
	if kind == "node" {
		effect = "starts a pod with host access on " + human.Plural(count, kind)
	}
	if !render.IsTerminal(os.Stdin) || !render.IsTerminal(os.Stderr) {
		return wrongCall("this %s; say --yes to go on, or --dry-run to see what it would do", effect)
	}
	fmt.Fprintf(os.Stderr, "This %s. Go on? [y/N] ", effect)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	}
	return errors.New("stopped; nothing was changed")
}

// sweep is a fleet's run in progress.
type sweep struct {
	*call
	runner *remote.Runner

	mu                         sync.Mutex
	members                    []fleet.Member
	done, reports, sharedFault int
	wrongCall, printErr        error
}

func (s *sweep) run(ctx context.Context, targets []remote.Target, atOnce int) {
	next := make(chan int)
	var workers sync.WaitGroup
	for range atOnce {
		workers.Go(func() {
			for i := range next {
				outcome, err := s.examine(ctx, targets[i])
				s.record(i, targets[i], outcome, err)
			}
		})
	}
	for i := range targets {
		next <- i
	}
	close(next)
	workers.Wait()
}

func (s *sweep) examine(ctx context.Context, target remote.Target) (remote.Outcome, error) {
	s.mu.Lock()
	hopeless := s.reports == 0 && s.sharedFault >= maxBlindFailures
	s.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return remote.Outcome{}, errors.New("not touched, as the run was interrupted")
	case hopeless:
		return remote.Outcome{}, errors.New("not touched, as the first ones all failed for their image or arguments")
	}
	return s.runner.Run(ctx, target)
}

func (s *sweep) record(i int, target remote.Target, outcome remote.Outcome, err error) {
	member := fleet.Member{Name: target.Name(), Node: target.Node}
	if target.Pod != nil {
		member.IP = target.Pod.Status.PodIP
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	state := "no report"
	if err == nil {
		member.Report, state = &outcome.Report, "done"
		s.reports++
		noteVersion(s.runner, outcome.Report)
	} else {
		member.Error = safetext.Escape(err.Error())
	}
	if _, wrong := errors.AsType[*remote.CallError](err); wrong {
		s.wrongCall = err
	}
	if errors.Is(err, remote.ErrImage) || errors.Is(err, remote.ErrWrongImage) || errors.Is(err, remote.ErrArguments) {
		s.sharedFault++
	}
	s.members[i] = member
	s.done++
	s.narrate(fmt.Sprintf("[%d/%d] %s: %s", s.done, len(s.members), member.Name, state))
	if s.output == render.FormatNDJSON && s.printErr == nil {
		s.printErr = render.FleetEvent(os.Stdout, member)
	}
}
