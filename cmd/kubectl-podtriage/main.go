// Kubectl-podtriage is the kubectl plugin that runs podtriage in a pod, in many, or on a node.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"podtriage/cmd/internal/kubectl"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/safetext"
	"podtriage/internal/version"
)

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// After the first signal we clean up and report; a second one ends us at once.
	context.AfterFunc(ctx, stop)
	// A closed pipe must be an error to handle, or --save and the clean-up would be skipped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	c, err := parseCall(args)
	if err != nil {
		return fail(err, verdict.WrongCall)
	}
	code, err := c.run(ctx)
	if err == nil {
		return code
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	return fail(err, failureCode(err))
}

func (c *call) run(ctx context.Context) (int, error) {
	switch {
	case c.help:
		return verdict.Passed, printHelp()
	case c.version:
		_, err := fmt.Println("kubectl-podtriage", version.String())
		return verdict.Passed, err
	case c.lint:
		return c.runLint(ctx)
	}
	targets, isFleet, err := c.findTargets(ctx)
	if err != nil {
		return 0, err
	}
	if isFleet {
		return c.runFleet(ctx, targets)
	}
	return c.runOne(ctx, targets[0])
}

// failureCode tells what the user must retype from what could not be examined.
func failureCode(err error) int {
	_, wrong := errors.AsType[*remote.CallError](err)
	if kind := kubectl.KindOf(err); wrong || kind == kubectl.NotFound || kind == kubectl.Unusable {
		return verdict.WrongCall
	}
	return verdict.Incomplete
}

func fail(err error, code int) int {
	fmt.Fprintln(os.Stderr, "kubectl podtriage:", safetext.Escape(safetext.MaskText(err.Error())))
	return code
}

func wrongCall(format string, args ...any) error {
	return &remote.CallError{Message: fmt.Sprintf(format, args...)}
}
