package report

// Code is a line of the app's own code that holds a diagnosis's time.
type Code struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	// Share is its part of the stack samples behind the diagnosis.
	Share float64 `json:"share"`
	// Calls is the library call in which the line waits or runs, such as "psycopg2's execute".
	Calls string `json:"calls,omitempty"`
	// HoldsLock is set for a line that holds a lock which other threads wait for, as on each side of a deadlock.
	HoldsLock bool `json:"holds_lock,omitempty"`
}

// Stack is one call path of the threads or goroutines behind a diagnosis.
type Stack struct {
	// Share is its part of the stack samples behind the diagnosis.
	Share float64 `json:"share"`
	// Frames run from the innermost call outwards.
	Frames []Frame `json:"frames"`
}

// Frame is one call of a Stack.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Own is set for the app's own code, and not for the standard library or a dependency.
	Own bool `json:"own,omitempty"`
}
