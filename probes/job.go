package probes

import (
	"cmp"
	"context"
	"sync"
	"time"

	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/panics"
	"podtriage/probes/record"
)

// cleanUpLimit is how long a sensor gets to return after a panic in one of its goroutines. The
// others may wait forever for that one's answer, or for a lock that it held.
const cleanUpLimit = time.Second

// longestTurn caps how much of its measuring time a sensor loses by waiting for its turn to start.
const longestTurn = time.Second

// job is one start of one sensor.
type job struct {
	definition
	collector *Collector
	cancel    context.CancelFunc
	failed    chan struct{} // closed at the first panic
	ended     chan struct{}
	// harmless is closed as soon as the job's load is known to be too small to affect the app.
	harmless chan struct{}

	// collector.mu guards the rest.
	over        bool
	failure     string
	sawSteering chan struct{}
}

// isRunning reports whether a sensor is running, or waiting to start. c.mu is held.
func (c *Collector) isRunning(sensor record.Sensor) bool {
	latest := c.jobs[sensor]
	return latest != nil && !latest.over
}

// launch starts a sensor, once its previous job and every exclusive sensor have ended. c.mu is held.
func (c *Collector) launch(def definition, resumed bool) {
	earlier := c.jobs[def.sensor]
	if earlier != nil {
		if c.ctx.Err() != nil {
			return
		}
		earlier.cancel()
		resumed = resumed && earlier.failure == "" // what a failed job left cannot be trusted
	}
	var before []*job
	for _, other := range c.jobs {
		if other.exclusive || other == earlier {
			before = append(before, other)
		}
	}
	ctx, cancel := context.WithCancel(c.ctx)
	j := &job{
		definition: def, collector: c, cancel: cancel,
		failed: make(chan struct{}), ended: make(chan struct{}), harmless: make(chan struct{}),
	}
	r := &run.Run{
		Inputs:    c.inputs,
		Collector: j,
		Named:     c.snapshot.Request.Named(def.sensor),
		Window:    cmp.Or(max(c.inputs.Options.Duration, 0), run.DefaultWindow),
		Resumed:   resumed,
	}
	c.jobs[def.sensor] = j
	c.active++
	c.setProgress(record.Progress{Sensor: def.sensor, State: record.Waiting})
	c.working.Go(func() {
		defer cancel()
		for _, other := range before {
			j.waitFor(other)
		}
		waited := r.Pace.Turn(ctx)
		if r.Options.Duration <= 0 {
			r.Window -= min(waited, longestTurn) // the run still ends on time
		}
		if j.crowds != nil && !j.crowds(r) {
			close(j.harmless)
		}
		if ctx.Err() == nil {
			j.work(ctx, r)
		}
		j.finish(ctx.Err() != nil)
	})
}

func (j *job) waitFor(other *job) {
	var harmless <-chan struct{}
	if j.early {
		harmless = other.harmless
	}
	select {
	case <-other.ended:
	case <-harmless:
	}
}

// work runs the sensor. It returns when the sensor does, or at most cleanUpLimit after a panic.
func (j *job) work(ctx context.Context, r *run.Run) {
	ctx = panics.WithHandler(ctx, j.fail)
	j.Progress(0)
	var measuring sync.WaitGroup
	panics.Go(ctx, &measuring, func() {
		j.measure(ctx, r, j.update)
		if j.then != nil {
			j.then(ctx, r, j.update)
		}
	})
	returned := run.WhenDone(&measuring)
	select {
	case <-returned:
	case <-j.failed:
		select {
		case <-returned:
		case <-time.After(cleanUpLimit):
		}
	}
}

// fail keeps the first panic, which may be the cause of any later one, and stops the sensor.
func (j *job) fail(failure string) {
	j.collector.mu.Lock()
	defer j.collector.mu.Unlock()
	if j.failure == "" {
		j.failure = failure
		close(j.failed)
		j.cancel()
	}
}

func (j *job) finish(cutShort bool) {
	c := j.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	j.over = true
	close(j.ended)
	if c.jobs[j.sensor] == j {
		c.setProgress(j.lastProgress(cutShort))
		// The steering may have changed while the sensor was returning.
		if j.steerable && j.sawSteering != nil && j.sawSteering != c.steered {
			c.launch(j.definition, true)
		}
	}
	c.active--
	if c.active == 0 {
		c.markDone()
	}
}

// lastProgress is the job's final state. collector.mu is held.
func (j *job) lastProgress(cutShort bool) record.Progress {
	c := j.collector
	fraction := c.snapshot.Progress[c.progressIndex(j.sensor)].Fraction
	if j.failure != "" || cutShort && fraction < 1 {
		if c.endedEarly {
			fraction = 1
		}
		return record.Progress{Sensor: j.sensor, State: record.Stopped, Fraction: fraction, Failure: j.failure}
	}
	return record.Progress{Sensor: j.sensor, State: record.Done, Fraction: 1}
}

// update applies a sensor's change to the snapshot. After a panic it does not, as the figures may be incomplete.
func (j *job) update(change func(*record.Snapshot)) {
	c := j.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	if j.failure == "" {
		change(&c.snapshot)
		c.announce()
	}
}

// Progress ignores a job that has failed, or that a newer one has replaced.
func (j *job) Progress(fraction float64) {
	c := j.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	if j.failure == "" && c.jobs[j.sensor] == j {
		c.setProgress(record.Progress{Sensor: j.sensor, State: record.Running, Fraction: min(fraction, 1)})
	}
}

func (j *job) Snapshot() record.Snapshot { return j.collector.Snapshot() }

func (j *job) Steering() (run.Steering, <-chan struct{}) {
	c := j.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	j.sawSteering = c.steered
	return c.steering, c.steered
}
