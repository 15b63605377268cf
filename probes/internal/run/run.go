// Package run is what a sensor is given: the inputs of the run, and its line to the Collector.
//
// A sensor is a function of this form, which returns when its work is done or ctx ends:
//
//	func Measure(ctx context.Context, r *run.Run, publish func(*record.NAME))
//
// It must never write to a record that it has published. It starts goroutines with panics.Go.
package run

import (
	"time"

	"podtriage/internal/traffic"
	"podtriage/probes/record"
)

// DefaultWindow is how long the sensors measure in parallel. With the time that env and exec may take before them, a
// default run ends within 15 s.
const DefaultWindow = 9500 * time.Millisecond

// Run is one start of one sensor.
type Run struct {
	*Inputs
	Collector

	// Named is true when the user ran this sensor's own command, such as `podtriage dns`.
	Named bool
	// Window is how long to measure: Options.Duration if that is set, or what a default run allows.
	Window time.Duration
	// Resumed is true when a change of Steering started the sensor again. It then keeps its samples.
	Resumed bool
}

// Collector is what a sensor may ask of the collector that started it.
type Collector interface {
	// Progress tells how much of the planned work is done, from 0 to 1. Returning implies 1.
	Progress(fraction float64)
	// Snapshot is what all sensors have published so far.
	Snapshot() record.Snapshot
	// Steering gives the present settings, and a channel that is closed when they change.
	Steering() (Steering, <-chan struct{})
}

// Steering is what the user can change in the TUI while the run goes on.
type Steering struct {
	Targets        []traffic.Target
	KeepConnecting bool // go on after the planned sample, until told otherwise
	CapsLifted     bool
}

// Targets are those that the user has named so far.
func (r *Run) Targets() []traffic.Target {
	steering, _ := r.Steering()
	return steering.Targets
}
