//go:build unix

package tui

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

func forwardResizes(ctx context.Context, notify func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGWINCH)
	defer signal.Stop(signals)
	for {
		select {
		case <-signals:
			notify()
		case <-ctx.Done():
			return
		}
	}
}
