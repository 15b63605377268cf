// Kubectl-podtriage is the kubectl plugin that runs podtriage in a pod, in many, or on a node.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/kubectl"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/safetext"
	"podtriage/internal/version"
)

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	ctx, stop := cli.HandleSignals()
	defer stop()

	if words, asked := completionRequest(args); asked {
		return complete(words)
	}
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
	case c.Completed:
		return verdict.Passed, nil
	case c.Help:
		return verdict.Passed, printHelp()
	case c.version:
		_, err := fmt.Println("kubectl-podtriage", version.String())
		return verdict.Passed, err
	case c.lint:
		return c.runLint(ctx)
	}
	if err := c.readPodFile(ctx); err != nil {
		return 0, wrongCall("%v", err)
	}
	if err := c.findBinaries(); err != nil {
		return 0, wrongCall("%v", err)
	}
	targets, err := c.findTargets(ctx)
	if err != nil {
		return 0, err
	}
	if c.isFleet() {
		return c.runFleet(ctx, targets)
	}
	return c.runOne(ctx, targets[0])
}

// failureCode gives an error's exit code: WrongCall if the user must correct the command, and otherwise Incomplete.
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
