//go:build !linux

package demo

// Faults lists all that can be staged: nothing, on this system.
func Faults() []Fault { return nil }
