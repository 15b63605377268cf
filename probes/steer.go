package probes

import (
	"fmt"
	"slices"

	"podtriage/internal/traffic"
)

// AddTarget starts to examine one more HOST:PORT or URL. The other targets keep their samples.
func (c *Collector) AddTarget(text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	targets, err := traffic.WithTarget(c.steering.Targets, text, c.inputs.Options.IPVersion)
	if err != nil {
		return err
	}
	if len(targets) > len(c.steering.Targets) {
		c.setTargets(targets)
	}
	return nil
}

// RemoveTarget drops a target and its samples. It takes the name that Request.Targets lists.
func (c *Collector) RemoveTarget(label string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	targets := slices.DeleteFunc(slices.Clone(c.steering.Targets), func(t traffic.Target) bool { return t.Label == label })
	if len(targets) == len(c.steering.Targets) {
		return fmt.Errorf("%s is not one of the named targets", label)
	}
	c.setTargets(targets)
	return nil
}

// KeepConnecting makes the connect sensor go on after its planned sample, within the safety caps.
func (c *Collector) KeepConnecting(keep bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steering.KeepConnecting = keep
	c.steer()
}

// LiftCaps lifts or restores the safety caps on public addresses and sensitive ports.
func (c *Collector) LiftCaps(lift bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steering.CapsLifted = lift
	c.steer()
}

// setTargets replaces the targets, and restarts the sensors that depend on them. c.mu is held.
func (c *Collector) setTargets(targets []traffic.Target) {
	c.steering.Targets = targets
	c.snapshot.Request.Targets = traffic.Labels(targets)
	c.steer()
	for _, def := range c.table {
		if def.perTarget && c.jobs[def.sensor] != nil {
			c.launch(def, false)
		}
	}
	c.announce()
}

// steer announces a change of steering, and starts the steerable sensors that are not running. c.mu is held.
func (c *Collector) steer() {
	close(c.steered)
	c.steered = make(chan struct{})
	for _, def := range c.table {
		if def.steerable && c.ctx.Err() == nil && !c.isRunning(def.sensor) {
			c.launch(def, true)
		}
	}
}
