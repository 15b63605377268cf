// Package reader is what the stacks sensor asks of each runtime's package, and the tools that they share.
//
// A reader only reads. The sensor finds the processes, sets the pace, adds what the kernel says,
// groups the stacks, and masks, bounds and escapes their names.
package reader

import (
	"context"
	"errors"
	"fmt"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
)

// MaxFrames bounds a stack. A reader keeps the innermost frames of a deeper one.
const MaxFrames = 128

// Open prepares to sample one process. It returns ErrOtherRuntime for a process that is not of its
// runtime, which it must find out cheaply, and an *Unreadable for one that is and cannot be sampled.
type Open func(ctx context.Context, target Target) (Reader, error)

// Target is a process of the app.
type Target struct {
	Process procfs.Process
	// Asked is set by --stacks. Without it a reader may not signal the process, connect to it or write a file.
	Asked bool
}

// Reader samples one process. It is used by one goroutine.
type Reader interface {
	Info() Info
	// Sample reads the stacks once. threads is what the kernel has just said of the process's threads, by their ID
	// in its own PID namespace. An *Unreadable ends the sampling of the process; any other error drops this sample.
	// The sample is valid until the next call, but its Frames must never change: the sensor keeps them.
	Sample(ctx context.Context, threads map[int]OSThread) (Sample, error)
	Close()
}

// Info describes a Reader.
type Info struct {
	Runtime record.Runtime
	Version string
	Method  record.StacksMethod
	Module  string // a Go program's main module
	// MaxSamples, if set, is how often the process may be sampled in one run. The sensor spreads those over the watch.
	MaxSamples int
}

// OSThread is what the kernel says of a thread.
type OSThread struct {
	// Moved is false if the thread has not run since the last sample, and so has the same stack.
	Moved bool
	State record.KernelState
	// Futex is the address on which it waits, if State is KernelFutex.
	Futex uint64
}

// Sample is the stacks of a process at one moment.
type Sample struct {
	Threads []Thread
	// Dropped counts the stacks that changed while they were read, or made no sense.
	Dropped int
	// Thinned is set when only a part of the threads was read. Their Count then stands for the rest too.
	Thinned bool
}

// Thread is a thread or a goroutine. Only Frames is required.
type Thread struct {
	Frames   []record.Frame // innermost first
	Activity record.Activity
	HoldsGIL bool

	// ID is the same from one sample to the next, such as a goroutine's number.
	ID uint64
	// OSThread is its ID in the process's own PID namespace.
	OSThread int
	// Count is how many threads this one stands for, if more than one.
	Count int
	// Socket is the file descriptor that it waits on. With an OSThread, the sensor asks the kernel.
	Socket int

	// WaitsFor and Holds tell locks apart, as by their address. The values enter no report.
	WaitsFor uint64
	Holds    []uint64
}

// ErrOtherRuntime is Open's answer for a process that another package may read.
var ErrOtherRuntime = errors.New("not a process of this runtime")

// Unreadable says why a process of a known runtime gives no stacks.
type Unreadable struct {
	Runtime record.Runtime
	Version string // if known
	Reason  record.StacksUnread
	// Detail is for the user, in lower case with no full stop: "the JVM runs with -XX:+DisableAttachMechanism".
	Detail string
}

func (u *Unreadable) Error() string {
	return fmt.Sprintf("no stacks of %s (%s): %s", u.Runtime, u.Reason, u.Detail)
}
