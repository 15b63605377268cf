// Podtriage finds out why a Kubernetes pod is slow, shows the proof and gives the fix.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/safetext"
)

func main() {
	code := run(os.Args[1:])
	awaitLog()
	os.Exit(code)
}

func run(args []string) int {
	ctx, stop := cli.HandleSignals()
	defer stop()
	// net/http logs what odd servers send, which must reach neither the screen nor a log.
	log.SetOutput(io.Discard)

	code, err := dispatch(ctx, args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "podtriage:", safetext.Escape(safetext.MaskURLs(err.Error())))
		return verdict.WrongCall
	}
	return code
}

func dispatch(ctx context.Context, args []string) (int, error) {
	if err := checkFileLimit(); err != nil {
		return 0, err
	}
	args, err := handedArgs(ctx, args)
	if err != nil {
		return 0, err
	}
	parsed, err := cli.Parse(args)
	if err != nil {
		return 0, err
	}
	if parsed.Completed {
		return verdict.Passed, nil
	}
	if parsed.Help {
		return verdict.Passed, cli.PrintHelp(parsed.Command)
	}
	parsed.WarnOfIdleFlags(os.Stderr)
	runCommand := runnerFor(parsed.Command)
	return runCommand(ctx, &call{parsed})
}
