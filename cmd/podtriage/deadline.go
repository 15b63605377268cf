package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"podtriage/cmd/internal/verdict"
)

// reportTime is how long a run that has reached its deadline may take to write its report.
const reportTime = 10 * time.Second

// withDeadline ends a run that is starved of CPU or memory, since it takes both from the app for as long as it lasts.
// A run with a count takes as long as that needs.
func (c *call) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.Options.Count > 0 {
		return context.WithCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, c.Deadline(1))
	lastResort := time.AfterFunc(c.Deadline(1)+reportTime, func() {
		fmt.Fprintln(os.Stderr, "podtriage: the run passed its deadline, as when the pod has too little memory or CPU left for it")
		os.Exit(verdict.Incomplete)
	})
	return ctx, func() {
		lastResort.Stop()
		cancel()
	}
}
