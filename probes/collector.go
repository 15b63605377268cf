// Package probes measures a pod from the inside and records what it saw. It judges nothing:
// package checks does that. Start begins a run, and its Collector hands out Snapshots.
package probes

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
)

// Collector owns the state of one run. Its methods are safe for concurrent use,
// and a caller that is slow to take snapshots delays no probe.
type Collector struct {
	ctx      context.Context
	cancel   context.CancelFunc
	inputs   *inputs
	connects connectMemory
	changed  chan struct{}
	done     chan struct{}
	markDone func()
	working  sync.WaitGroup

	mu       sync.Mutex
	snapshot Snapshot
	jobs     map[Probe]*job // the latest of each
	active   int
	steering steering
	steered  chan struct{} // closed and replaced when steering changes
}

// job is one start of one probe.
type job struct {
	cancel      context.CancelFunc
	ended       chan struct{}
	over        bool
	sawSteering chan struct{}
}

// Start checks the options and begins to measure. An error means that nothing was measured.
// The run is cut short when ctx ends. The caller must call Stop.
func Start(ctx context.Context, options Options) (*Collector, error) {
	started := time.Now()
	targets, err := parseTargets(options)
	if err != nil {
		return nil, err
	}
	in, err := parseInputs(options)
	if err != nil {
		return nil, err
	}
	if in.place, in.app, err = locate(in); err != nil {
		return nil, err
	}
	for _, probe := range options.Probes {
		if _, err := definitionOf(probe); err != nil {
			return nil, err
		}
	}

	c := &Collector{
		inputs: in, jobs: map[Probe]*job{}, steering: steering{targets: targets},
		changed: make(chan struct{}, 1), done: make(chan struct{}), steered: make(chan struct{}),
		snapshot: Snapshot{
			StartedAt: started, Place: in.place, App: in.app, Containers: containerStates(in, started),
			Request: Request{
				Probes: options.Probes, Targets: labelsOf(targets), Names: options.Names,
				PID: options.PID, Staged: options.Staged,
			},
		},
	}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.markDone = sync.OnceFunc(func() { close(c.done) })
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, def := range table() {
		if len(options.Probes) == 0 || slices.Contains(options.Probes, def.probe) {
			c.launch(def, false)
		}
	}
	return c, nil
}

// Snapshot gives all that is measured so far.
func (c *Collector) Snapshot() Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.snapshot
}

// Changed receives a value when there is a newer snapshot. It serves one reader.
func (c *Collector) Changed() <-chan struct{} { return c.changed }

// Done is closed when no probe is running any more, for the first time.
func (c *Collector) Done() <-chan struct{} { return c.done }

// Stop ends what is still running, waits for it, and gives the last snapshot.
func (c *Collector) Stop() Snapshot {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.working.Wait()
	return c.Snapshot()
}

// Rerun starts a probe afresh, whether or not it was part of the run.
func (c *Collector) Rerun(probe Probe) error {
	def, err := definitionOf(probe)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return errors.New("the run has ended")
	}
	c.launch(def, false)
	for _, other := range table() {
		if job := c.jobs[other.probe]; def.alone && other.passive && job != nil && !job.over {
			c.launch(other, false)
		}
	}
	return nil
}

func definitionOf(probe Probe) (definition, error) {
	for _, def := range table() {
		if def.probe == probe {
			return def, nil
		}
	}
	return definition{}, fmt.Errorf("no probe is named %q", probe)
}

// launch starts a probe once its earlier job and the alone probes have ended. c.mu is held.
func (c *Collector) launch(def definition, resumed bool) {
	if c.ctx.Err() != nil && c.jobs[def.probe] != nil {
		return
	}
	var before []*job
	for _, other := range table() {
		if job := c.jobs[other.probe]; job != nil && (other.alone || other.probe == def.probe) {
			before = append(before, job)
		}
	}
	if earlier := c.jobs[def.probe]; earlier != nil {
		earlier.cancel()
	}
	ctx, cancel := context.WithCancel(c.ctx)
	r := &run{
		inputs: c.inputs, collector: c, probe: def.probe, resumed: resumed, connects: &c.connects,
		job:   &job{cancel: cancel, ended: make(chan struct{})},
		named: c.snapshot.Request.Named(def.probe), window: defaultWindow,
	}
	if duration := c.inputs.options.Duration; duration > 0 {
		r.window = duration
	}
	c.jobs[def.probe] = r.job
	c.active++
	c.setProgress(Progress{Probe: def.probe, State: Waiting})
	c.working.Go(func() {
		defer cancel()
		for _, job := range before {
			<-job.ended
		}
		if ctx.Err() == nil {
			r.progress(0)
			def.measure(ctx, r)
		}
		c.finish(def, r.job, ctx.Err() != nil)
	})
}

func (c *Collector) finish(def definition, ended *job, cutShort bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ended.over = true
	close(ended.ended)
	if c.jobs[def.probe] == ended {
		progress := c.snapshot.Progress[c.progressIndex(def.probe)]
		if progress.State = Stopped; !cutShort || progress.Fraction >= 1 {
			progress.State, progress.Fraction = Done, 1
		}
		c.setProgress(progress)
		// A wish that came while the probe was returning must not be lost.
		if def.probe == ProbeConnect && ended.sawSteering != nil && ended.sawSteering != c.steered {
			c.launch(def, true)
		}
	}
	if c.active--; c.active == 0 {
		c.markDone()
	}
}

func (c *Collector) update(change func(*Snapshot)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.snapshot)
	c.announce()
}

// advance ignores a job that a newer one has replaced.
func (c *Collector) advance(from *job, progress Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.jobs[progress.Probe] == from {
		c.setProgress(progress)
	}
}

// setProgress copies the list, as snapshots that were handed out share it. c.mu is held.
func (c *Collector) setProgress(progress Progress) {
	progress.Fraction = math.Floor(progress.Fraction*100) / 100
	list := slices.Clone(c.snapshot.Progress)
	switch i := c.progressIndex(progress.Probe); {
	case i < 0:
		list = append(list, progress)
	case list[i] == progress:
		return
	default:
		list[i] = progress
	}
	c.snapshot.Progress = list
	c.announce()
}

func (c *Collector) progressIndex(probe Probe) int {
	return slices.IndexFunc(c.snapshot.Progress, func(p Progress) bool { return p.Probe == probe })
}

// announce never blocks: a reader that is behind sees one change for many. c.mu is held.
func (c *Collector) announce() {
	c.snapshot.ElapsedS = float64(time.Since(c.snapshot.StartedAt).Milliseconds()) / 1000
	select {
	case c.changed <- struct{}{}:
	default:
	}
}
