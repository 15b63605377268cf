// Package execwatch catches the processes that enter a PID namespace from outside, as exec probes
// do, and groups them into schedules. It only reads /proc, and needs no capability.
//
// Such a process has parent 0. The kernel sends an unprivileged user no event for it, so the watch
// polls the namespace's last PID, slowly while nothing happens and fast while a command starts.
package execwatch

import "time"

// Origin is what the process alone tells about who started a run.
type Origin int

// The origins.
const (
	PossibleProbe  Origin = iota
	OtherContainer        // a container's main process, or an exec into a debug container
	Terminal              // an exec with a terminal, which no probe has
)

// Run is one process that entered the namespace, with its descendants. Times count from the start of the watch.
type Run struct {
	Origin    Origin
	Container string
	// Commands are the process's successive command lines, unmasked: a shell execs its last command. Names are its
	// successive names, which can still be read once it is a zombie. Either can be empty.
	Commands [][]string
	Names    []string
	// Shell is the first shell in the tree.
	Shell string

	Start      time.Duration // of the runtime's setup, which comes before the command
	End        time.Duration
	Wall, CPU  time.Duration // of the command, without the setup
	SetupCPU   time.Duration
	Paused     time.Duration // the part of Wall in which our own process was paused
	PeakBytes  int64
	LeftBehind int
	Running    bool
}

// Span is an interval of the watch.
type Span struct{ From, To time.Duration }

// Log is what a watch has seen so far.
type Log struct {
	// Covered is the interval for which Runs is complete. It starts later than 0 once old runs are dropped.
	Covered Span
	Runs    []Run // by start
	Dropped int
	// Gaps are the latest intervals in which a process started and exited before we could read it. Unseen counts such
	// processes, except the likely children of a run.
	Gaps   []Span
	Unseen int
	Paused time.Duration
}
