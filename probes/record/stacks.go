package record

// Stacks is where in its code the app was, sampled through the watch. Of the app's memory it holds
// only the names of functions and files, which are masked, bounded and escaped.
type Stacks struct {
	// Runtime, Version, Method and Unread are those of the process that has used the most CPU, as a container may mix runtimes.
	Runtime Runtime      `json:"runtime,omitempty"`
	Version string       `json:"version,omitempty"`
	Method  StacksMethod `json:"method,omitempty"`
	// Module is the path of a Go program's main module, which tells its own code from its libraries.
	Module string `json:"module,omitempty"`

	// Asked is set when the run had --stacks.
	Asked bool `json:"asked,omitempty"`
	// Unread says why there are no stacks, and Detail adds the particulars.
	Unread StacksUnread `json:"unread,omitempty"`
	Detail string       `json:"detail,omitempty"`

	// Processes is how many were read, and Samples how many times.
	Processes int `json:"processes,omitempty"`
	Samples   int `json:"samples,omitempty"`
	// Read and Dropped count single stacks. One is dropped if it changed while it was read, or made no sense.
	Read    int `json:"read,omitempty"`
	Dropped int `json:"dropped,omitempty"`
	// Thinned is set when fewer samples, processes or threads were read than planned, to stay within our CPU and memory.
	Thinned bool `json:"thinned,omitempty"`

	// Groups is bounded, with the most threads first.
	Groups []StackGroup `json:"groups,omitempty"`
	// LeftOut is the mean number of threads in the groups that had no room.
	LeftOut float64 `json:"left_out,omitempty"`
}

// StacksMethod is how stacks were obtained.
type StacksMethod string

// The methods. Only the first is passive; the others take --stacks.
const (
	StacksFromMemory StacksMethod = "memory"
	StacksFromPprof  StacksMethod = "pprof"
	StacksFromAttach StacksMethod = "attach"
)

// StacksUnread is a reason why a run has no stacks.
type StacksUnread string

// The reasons.
const (
	StacksNoReader       StacksUnread = "no-reader"       // podtriage does not read this runtime
	StacksUnknownVersion StacksUnread = "unknown-version" // nor this version or build of it
	StacksRefused        StacksUnread = "refused"         // the kernel denied us the app's memory, as Yama does
	StacksNotAsked       StacksUnread = "not-asked"       // the runtime must be asked, which takes --stacks
	StacksUnsafe         StacksUnread = "unsafe"          // asking might have harmed the app
	StacksFailed         StacksUnread = "failed"
)

// StackGroup is the threads or goroutines that were seen with the same stack, doing the same.
type StackGroup struct {
	Runtime Runtime `json:"runtime"`
	// Frames is bounded, with the innermost first.
	Frames []Frame `json:"frames,omitempty"`
	// Activity is what the runtime says that they do, and Kernel what the kernel says. Either may be unknown.
	Activity Activity    `json:"activity,omitempty"`
	Kernel   KernelState `json:"kernel,omitempty"`
	// Peer is the far end of the outbound connection that they wait on, where that is known.
	Peer string `json:"peer,omitempty"`
	// OnClient is set when they wait on a connection that the app accepted.
	OnClient bool `json:"on_client,omitempty"`

	// Threads is their mean number over the watch.
	Threads float64 `json:"threads"`
	// Parked is the part of Threads that was in this very place at every sample, as a background thread is.
	Parked float64 `json:"parked,omitempty"`
	// Stuck is how many were here at the last sample, and had been for a second or more. StuckMS is their mean time here.
	Stuck   int     `json:"stuck,omitempty"`
	StuckMS float64 `json:"stuck_ms,omitempty"`

	HoldsGIL bool `json:"holds_gil,omitempty"`
	// Blocks is set when they held a lock that another thread waited for, and Deadlocked when such waits formed
	// a cycle. Only a runtime that names the owners of its locks gives either.
	Blocks     bool `json:"blocks,omitempty"`
	Deadlocked bool `json:"deadlocked,omitempty"`
}

// Frame is one call of a stack.
type Frame struct {
	// Function is as its runtime prints it: Cursor.execute, net/http.(*conn).serve, java.lang.Thread.sleep.
	Function string `json:"function"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
}

// Activity is what a runtime says that a thread or goroutine does.
type Activity string

// The activities.
const (
	ActivityRunning Activity = "running" // or ready to run
	ActivityGIL     Activity = "gil"     // waits for Python's interpreter lock
	ActivityLock    Activity = "lock"    // waits for a mutex or a monitor
	ActivityPool    Activity = "pool"    // waits for a channel, queue, condition, semaphore or future
	ActivitySleep   Activity = "sleep"
	ActivityNetwork Activity = "network"
	ActivityIdle    Activity = "idle" // the runtime's own housekeeping, or a wait for work
)

// KernelState is what the kernel says that a thread does.
type KernelState string

// The states.
const (
	KernelRunning  KernelState = "running" // or waiting for a CPU
	KernelSocket   KernelState = "socket"
	KernelSleeping KernelState = "sleeping"
	KernelFutex    KernelState = "futex"
	KernelDisk     KernelState = "disk"
	KernelPipe     KernelState = "pipe" // writes to a full one
	KernelFileLock KernelState = "file-lock"
	KernelChild    KernelState = "child"
	KernelIdle     KernelState = "idle" // in epoll, accept or the like
)
