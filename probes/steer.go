package probes

import (
	"fmt"
	"slices"
)

// AddTarget starts to examine one more HOST:PORT or URL. The other targets keep their samples.
func (c *Collector) AddTarget(text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	targets, err := withTarget(c.steering.targets, text, c.inputs.options.IPVersion)
	if err != nil {
		return err
	}
	if len(targets) > len(c.steering.targets) {
		c.setTargets(targets)
	}
	return nil
}

// RemoveTarget drops a target and its samples. It takes the name that Request.Targets lists.
func (c *Collector) RemoveTarget(label string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	targets := slices.DeleteFunc(slices.Clone(c.steering.targets), func(t target) bool { return t.label == label })
	if len(targets) == len(c.steering.targets) {
		return fmt.Errorf("%s is not one of the named targets", label)
	}
	c.setTargets(targets)
	return nil
}

// KeepConnecting makes the connect probe go on after its planned sample, within the safety caps.
func (c *Collector) KeepConnecting(keep bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steering.keepConnecting = keep
	c.steer()
}

// LiftCaps lifts or restores the safety caps on public addresses and sensitive ports.
func (c *Collector) LiftCaps(lift bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steering.capsLifted = lift
	c.steer()
}

// setTargets needs c.mu held.
func (c *Collector) setTargets(targets []target) {
	c.steering.targets = targets
	c.snapshot.Request.Targets = labelsOf(targets)
	c.steer()
	for _, def := range table() {
		if def.perTarget && c.jobs[def.probe] != nil {
			c.launch(def, false)
		}
	}
	c.announce()
}

// steer tells the connect probe of new wishes, and starts it again if it has returned. c.mu is held.
func (c *Collector) steer() {
	close(c.steered)
	c.steered = make(chan struct{})
	if job := c.jobs[ProbeConnect]; c.ctx.Err() != nil || (job != nil && !job.over) {
		return
	}
	if def, err := definitionOf(ProbeConnect); err == nil {
		c.launch(def, true)
	}
}
