// Package demo stages real faults on this machine, on loopback and with no privileges, for the ordinary sensors to find.
package demo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/probes"
	"podtriage/probes/record"
)

// Fault is something that can be staged.
type Fault struct {
	Name  string
	Story string // what is staged, as a noun phrase

	sensors []record.Sensor
	// cause, if set, is the diagnosis that the report must give.
	cause report.Cause
	// excused is a sensor whose checks cannot find the fault on this machine.
	excused record.Sensor
	// byDefault faults are staged when none is named. They must not disturb each other.
	byDefault bool
	stage     func(*Stage) error
}

// Stage holds the faults in place until it is closed.
type Stage struct {
	// Options points the sensors at the faults.
	Options  probes.Options
	faults   []Fault
	app      app
	cleanups []func()
}

// Open stages the named faults, or the default ones.
func Open(names []string) (*Stage, error) {
	faults, err := choose(names)
	if err != nil {
		return nil, err
	}
	s := &Stage{faults: faults}
	for _, fault := range faults {
		s.Options.Staged = append(s.Options.Staged, fault.Name)
		for _, sensor := range fault.sensors {
			if !slices.Contains(s.Options.Sensors, sensor) {
				s.Options.Sensors = append(s.Options.Sensors, sensor)
			}
		}
		if err := fault.stage(s); err != nil {
			s.Close()
			return nil, fmt.Errorf("cannot stage %s: %w", fault.Name, err)
		}
	}
	if err := s.startApp(); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot start the demo's app: %w", err)
	}
	return s, nil
}

func choose(names []string) ([]Fault, error) {
	var known []string
	var chosen []Fault
	for _, fault := range Faults() {
		known = append(known, fault.Name)
		if slices.Contains(names, fault.Name) || (len(names) == 0 && fault.byDefault) {
			chosen = append(chosen, fault)
		}
	}
	if len(known) == 0 {
		return nil, errors.New("the demo needs Linux")
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no fault is named %q; use %s", name, strings.Join(known, ", "))
		}
	}
	return chosen, nil
}

// Faults lists what is staged.
func (s *Stage) Faults() []Fault { return s.faults }

// Missed names the staged faults that the report does not show.
func (s *Stage) Missed(rep report.Report) []string {
	var missed []string
	for _, fault := range s.faults {
		if !fault.shownIn(rep) {
			missed = append(missed, fault.Name)
		}
	}
	return missed
}

// shownIn is true when every check that is meant to find the fault gave a warning or worse,
// and its cause was diagnosed.
func (f Fault) shownIn(rep report.Report) bool {
	diagnosed := slices.ContainsFunc(rep.Diagnoses, func(d report.Diagnosis) bool { return d.Cause == f.cause })
	if f.cause != "" && !diagnosed {
		return false
	}
	shown := diagnosed
	for _, check := range checks.Catalog() {
		if check.Demo != f.Name || check.Sensor == f.excused {
			continue
		}
		shown = slices.ContainsFunc(rep.Results, func(r report.Result) bool { return r.ID == check.ID && r.Status.AtLeast(report.Warning) })
		if !shown {
			break
		}
	}
	return shown
}

// Close takes the faults down.
func (s *Stage) Close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups = nil
}

func (s *Stage) onClose(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }
