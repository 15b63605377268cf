package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// HandleSignals gives a context that the first signal ends, so that the command can clean up and
// report. A second signal ends the process at once.
func HandleSignals() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	// A closed pipe must be an error to handle, or --save and the clean-up would be skipped.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return ctx, stop
}
