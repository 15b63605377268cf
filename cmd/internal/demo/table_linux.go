package demo

import "slices"

// Faults lists all that can be staged.
func Faults() []Fault {
	return slices.Concat(waitFaults(), linkFaults(), connectFaults(), probeFaults(), dnsFaults(), httpFaults(), vitalsFaults())
}
