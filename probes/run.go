package probes

import (
	"context"
	"time"
)

// defaultWindow is the time for the probes that run side by side. With the time that
// the exec probe may take before them, a default run ends within 15 s.
const defaultWindow = 9500 * time.Millisecond

// definition is a row of the table of probes.
type definition struct {
	probe   Probe
	measure func(context.Context, *run)
	// alone probes go first, one at a time: their load must not show in another's figures.
	alone bool
	// passive probes start over when an alone probe is rerun, for the same reason.
	passive bool
	// perTarget probes start over when the targets change.
	perTarget bool
}

// run is one probe's view of the run. The probe returns when its work is done or its context ends.
type run struct {
	*inputs
	collector *Collector
	job       *job
	probe     Probe

	// named is true when the user asked for this probe by name.
	named bool
	// window is how long to watch: Options.Duration if that is set, or what a default run allows.
	window time.Duration
	// resumed is true when a change of steering started the connect probe again: it keeps its samples.
	resumed bool
	// connects is the connect probe's memory between its starts.
	connects *connectMemory
}

// steering is what a view can change while the run goes on.
type steering struct {
	targets        []target
	keepConnecting bool // go on after the planned sample, until told otherwise
	capsLifted     bool
}

// publish changes the snapshot. What it stores must never be written to again.
func (r *run) publish(change func(*Snapshot)) { r.collector.update(change) }

// progress tells how much of the planned work is done, from 0 to 1. Returning implies 1.
func (r *run) progress(fraction float64) {
	r.collector.advance(r.job, Progress{Probe: r.probe, State: Running, Fraction: min(fraction, 1)})
}

// snapshot is what all probes have published so far.
func (r *run) snapshot() Snapshot { return r.collector.Snapshot() }

// steering gives the present wishes, and a channel that is closed when they change.
func (r *run) steering() (steering, <-chan struct{}) {
	c := r.collector
	c.mu.Lock()
	defer c.mu.Unlock()
	r.job.sawSteering = c.steered
	return c.steering, c.steered
}

// targets are those that the user has named so far.
func (r *run) targets() []target {
	wishes, _ := r.steering()
	return wishes.targets
}
