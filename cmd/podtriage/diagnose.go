package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/probes"
)

// followEvery is how often progress and streamed events are brought up to date.
const followEvery = 250 * time.Millisecond

// gcPercent lowers Go's minimum heap from 4 MB to 1 MB. The live heap is smaller still, and the memory is the pod's.
const gcPercent = 25

// runSensors carries out every command that measures.
func runSensors(ctx context.Context, c *call) (int, error) {
	if err := c.readFiles(ctx); err != nil {
		return 0, err
	}
	rep, err := c.measure(ctx)
	return verdict.ExitCode(rep, c.FailOn), err
}

// measure runs the sensors under the chosen view, and delivers the report.
func (c *call) measure(ctx context.Context) (report.Report, error) {
	onScreen, err := c.wantsScreen()
	if err != nil {
		return report.Report{}, err
	}
	if !onScreen {
		var cancel context.CancelFunc
		ctx, cancel = c.withDeadline(ctx)
		defer cancel()
	}
	volunteerForOOMKill()
	debug.SetGCPercent(gcPercent)
	collector, err := probes.Start(ctx, c.Options)
	if err != nil {
		return report.Report{}, err
	}
	var stream *render.Stream
	if c.Output == render.FormatNDJSON {
		stream = render.NewStream(os.Stdout)
	}
	viewing, endView := context.WithCancel(ctx)
	var lookout sync.WaitGroup
	lookout.Go(func() {
		c.keepLookout(viewing, collector, func() {
			collector.EndEarly()
			endView()
		})
	})
	if screen := screenAddress(); screen != nil && !onScreen {
		lookout.Go(func() { feedScreen(viewing, screen, collector.Snapshot) })
	}
	var viewErr error
	if onScreen {
		viewErr = watchOnScreen(viewing, c, collector)
	} else {
		viewErr = c.follow(collector, stream)
	}
	endView()
	lookout.Wait()
	rep := checks.Evaluate(collector.Stop())
	writeTerminationMessage(rep)
	handedOver := handOver(rep)
	if handedOver {
		return rep, viewErr
	}
	if err := c.deliver(rep, stream); err != nil {
		return rep, err
	}
	return rep, viewErr
}

// follow waits for the run to end, with progress or a stream of events meanwhile.
func (c *call) follow(collector *probes.Collector, stream *render.Stream) error {
	progress := newProgress(os.Stderr, c.Output)
	defer progress.clear()
	ticker := time.NewTicker(followEvery)
	defer ticker.Stop()
	for {
		select {
		case <-collector.Done():
			return nil
		case <-ticker.C:
		}
		snapshot := collector.Snapshot()
		if time.Since(snapshot.StartedAt) > firstLookout {
			ticker.Reset(time.Second) // a long watch changes only once a second
		}
		if stream == nil {
			progress.show(snapshot)
		} else if err := stream.Update(checks.Evaluate(snapshot)); err != nil {
			return fmt.Errorf("cannot write the report: %w", err)
		}
	}
}

// deliver saves and prints the report; a failure of one does not stop the other. stream is the run's NDJSON stream, or nil.
func (c *call) deliver(rep report.Report, stream *render.Stream) error {
	var saveErr, printErr error
	if c.Save != "" {
		saveErr = reportfile.Save(c.Save, rep)
	}
	if stream != nil {
		printErr = stream.Close(rep)
	} else {
		printErr = render.Write(os.Stdout, c.Output, rep, c.ReportStyle())
	}
	if saveErr == nil && printErr != nil {
		return fmt.Errorf("cannot write the report: %w", printErr)
	}
	return saveErr
}
