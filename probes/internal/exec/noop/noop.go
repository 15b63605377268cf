// Package noop turns this binary into a program that does nothing, for timing execve.
//
// It must import nothing but os. Then its init runs before those of the libraries,
// some of which take milliseconds under a large environment.
package noop

import "os"

// Name is the first argument that makes the binary leave at once.
const Name = "podtriage-noop"

func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		os.Exit(0)
	}
}
