// Podtriage finds out why a Kubernetes pod is slow, shows the proof and gives the fix.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"podtriage/cmd/internal/verdict"
	"podtriage/internal/safetext"
)

func main() {
	code := run(os.Args[1:])
	awaitLog()
	os.Exit(code)
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// After the first signal we finish the report; a second one ends us at once.
	context.AfterFunc(ctx, stop)
	// A closed pipe must be an error to handle, or --save and the clean-up would be skipped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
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
	c, err := parseCall(args)
	switch {
	case err != nil:
		return 0, err
	case c.help:
		return verdict.Passed, printHelp(c.command)
	}
	return c.command.run(ctx, c)
}
