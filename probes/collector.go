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

	"podtriage/internal/traffic"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// lastRest is how long Stop may wait for CPU quota, so that building the report does not fall into the same CFS period
// as the sensors' last readings.
const lastRest = 200 * time.Millisecond

// Collector owns the state of one run. Its methods are safe for concurrent use,
// and a caller that is slow to take snapshots delays no sensor.
type Collector struct {
	ctx      context.Context
	cancel   context.CancelFunc
	inputs   *run.Inputs
	table    []definition
	changed  chan struct{}
	done     chan struct{}
	markDone func()
	working  sync.WaitGroup

	mu         sync.Mutex
	snapshot   record.Snapshot
	jobs       map[record.Sensor]*job // each sensor's latest job
	active     int
	endedEarly bool // EndEarly was called
	steering   run.Steering
	steered    chan struct{} // closed and replaced when steering changes
}

// Start checks the options and begins to measure. An error means that nothing was measured.
// The run is cut short when ctx ends. The caller must call Stop.
func Start(ctx context.Context, options Options) (*Collector, error) {
	return start(ctx, options, newTable())
}

func start(ctx context.Context, options Options, table []definition) (*Collector, error) {
	started := time.Now()
	targets, err := run.ParseTargets(options)
	if err != nil {
		return nil, err
	}
	in, err := run.ParseInputs(options)
	if err != nil {
		return nil, err
	}
	in.Place, in.App, err = locate(in)
	if err != nil {
		return nil, err
	}
	for _, sensor := range options.Sensors {
		if _, err := definitionOf(table, sensor); err != nil {
			return nil, err
		}
	}
	in.Pace = newPacer(in)

	c := &Collector{
		inputs: in, table: table, jobs: map[record.Sensor]*job{}, steering: run.Steering{Targets: targets},
		changed: make(chan struct{}, 1), done: make(chan struct{}), steered: make(chan struct{}),
		snapshot: record.Snapshot{
			StartedAt: started, Plugin: toldByPlugin(), Place: in.Place, App: in.App, Containers: containerStates(in, started),
			SealedSecrets: sealSecrets(in),
			Request: record.Request{
				Sensors: options.Sensors, Targets: traffic.Labels(targets), Names: options.Names,
				PID: options.PID, Staged: options.Staged,
			},
		},
	}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.markDone = sync.OnceFunc(func() { close(c.done) })
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, def := range c.table {
		if len(options.Sensors) == 0 || slices.Contains(options.Sensors, def.sensor) || slices.Contains(options.Sensors, def.with) {
			c.launch(def, false)
		}
	}
	return c, nil
}

// Snapshot gives all that is measured so far.
func (c *Collector) Snapshot() record.Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.snapshot
}

// Changed receives a value when there is a newer snapshot. It serves one reader.
func (c *Collector) Changed() <-chan struct{} { return c.changed }

// Done is closed the first time that no sensor is running.
func (c *Collector) Done() <-chan struct{} { return c.done }

// Stop ends what is still running, waits for it, and gives the last snapshot.
func (c *Collector) Stop() record.Snapshot {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.working.Wait()
	c.inputs.Pace.Rest(context.Background(), lastRest)
	return c.Snapshot()
}

// EndEarly ends a run that has found what it was waiting for. Unlike one that is cut short, it counts as complete.
func (c *Collector) EndEarly() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endedEarly = true
	c.cancel()
}

// Rerun starts a sensor afresh, whether or not it was part of the run.
func (c *Collector) Rerun(sensor record.Sensor) error {
	def, err := definitionOf(c.table, sensor)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return errors.New("the run has ended")
	}
	c.launch(def, false)
	for _, other := range c.table {
		if def.exclusive && other.passive && c.isRunning(other.sensor) {
			c.launch(other, false)
		}
	}
	return nil
}

func definitionOf(table []definition, sensor record.Sensor) (definition, error) {
	for _, def := range table {
		if def.sensor == sensor {
			return def, nil
		}
	}
	return definition{}, fmt.Errorf("no sensor is named %q", sensor)
}

// setProgress updates one sensor's progress. It copies the list, which earlier snapshots share. c.mu is held.
func (c *Collector) setProgress(progress record.Progress) {
	progress.Fraction = math.Floor(progress.Fraction*100) / 100
	list := slices.Clone(c.snapshot.Progress)
	switch i := c.progressIndex(progress.Sensor); {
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

func (c *Collector) progressIndex(sensor record.Sensor) int {
	return slices.IndexFunc(c.snapshot.Progress, func(p record.Progress) bool { return p.Sensor == sensor })
}

// announce signals Changed. It never blocks: a slow reader gets one signal for many changes. c.mu is held.
func (c *Collector) announce() {
	c.snapshot.ElapsedS = float64(time.Since(c.snapshot.StartedAt).Milliseconds()) / 1000
	select {
	case c.changed <- struct{}{}:
	default:
	}
}
