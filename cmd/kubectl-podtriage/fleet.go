package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
)

// maxUnasked is how many pods may get a container that cannot be removed without a question.
const maxUnasked = 10

// runFleet examines many pods or nodes.
func (c *call) runFleet(ctx context.Context, targets []remote.Target) (int, error) {
	running := max(countRunning(targets), 1)
	atOnce := min(c.parallel, running)
	share, err := c.firstShare(running, atOnce)
	if err != nil {
		return 0, wrongCall("%v", err)
	}
	if err := c.CheckShare(share); err != nil {
		return 0, wrongCall("%v", err)
	}
	runner := c.newRunner(share)
	if err := runner.Check(ctx, targets...); err != nil {
		return 0, err
	}
	if c.dryRun {
		return verdict.Passed, c.printFleetCommands(ctx, runner, targets)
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
	s := &sweep{call: c, runner: runner, targets: targets, members: make([]fleet.Member, len(targets))}
	d.StartedAt = time.Now().UTC()
	s.run(ctx, running, atOnce)
	d.Members = s.members
	d = fleet.Merge(d)

	printErr := errors.Join(s.printErr, render.Fleet(os.Stdout, c.Output, d, c.ReportStyle()))
	err = c.saveAfter(printErr, func() error { return reportfile.SaveFleet(c.Save, d) })
	if err == nil && d.Examined() == 0 {
		err = s.wrongCall
	}
	return d.ExitCode(c.FailOn), err
}

func countRunning(targets []remote.Target) (count int) {
	for _, target := range targets {
		if target.Runs() {
			count++
		}
	}
	return count
}

func (c *call) printFleetCommands(ctx context.Context, runner *remote.Runner, targets []remote.Target) error {
	for _, target := range targets {
		problem := c.printCommands(ctx, runner, target)
		if problem == nil {
			continue
		}
		if _, err := fmt.Println("#", safetext.Escape(problem.Error())); err != nil {
			return err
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
