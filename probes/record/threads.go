package record

// Threads is what the threads of the app's container did through the watch.
type Threads struct {
	// Count is the most threads at once. Followed is less when the watch was too short to read the
	// state of each; the rest then count as idle.
	Count    int `json:"count"`
	Followed int `json:"followed"`
	Samples  int `json:"samples"`
	// Runtime is that of the app's process, if it is recognised.
	Runtime Runtime `json:"runtime,omitempty"`
	// WaitsHidden is set when the kernel did not say what the threads sleep on. Only running, waiting
	// for a CPU and waiting for a disk are then known, and the rest counts as Idle.
	WaitsHidden bool `json:"waits_hidden,omitempty"`

	// Sleepers is the threads that slept for nearly all of the watch, as timers do. NeverWoke is those of them that never ran.
	Sleepers  int `json:"sleepers,omitempty"`
	NeverWoke int `json:"never_woke,omitempty"`

	Mean ThreadStates `json:"mean"`
	// WhileQueued is the mean over the part of the watch in which the app's requests queued. QueuedMS is that part's length.
	WhileQueued ThreadStates `json:"while_queued,omitzero"`
	QueuedMS    float64      `json:"queued_ms,omitempty"`
	// Groups is bounded, with the least idle first.
	Groups []ThreadGroup `json:"groups,omitempty"`
}

// ThreadStates is a mean number of threads in each state.
type ThreadStates struct {
	Running       float64 `json:"running,omitempty"`
	WaitingForCPU float64 `json:"waiting_for_cpu,omitempty"`
	InDisk        float64 `json:"in_disk,omitempty"`
	InFUSE        float64 `json:"in_fuse,omitempty"` // the part of InDisk that waits for a FUSE server
	InPipeWrite   float64 `json:"in_pipe_write,omitempty"`
	OnFileLock    float64 `json:"on_file_lock,omitempty"`
	OnChild       float64 `json:"on_child,omitempty"`  // for a child process, or reading a pipe
	OnSocket      float64 `json:"on_socket,omitempty"` // a blocking read or write, or poll
	Sleeping      float64 `json:"sleeping,omitempty"`
	InFutex       float64 `json:"in_futex,omitempty"` // or on a semaphore; idle pools wait there too
	Idle          float64 `json:"idle,omitempty"`
}

// ThreadGroup is the threads whose names differ only in their numbers.
type ThreadGroup struct {
	Name      string `json:"name"`
	Threads   int    `json:"threads"`
	Processes int    `json:"processes"`

	Mean        ThreadStates `json:"mean"`
	WhileQueued ThreadStates `json:"while_queued,omitzero"`
	// Busiest is the one thread that ran most, over the whole watch and while requests queued.
	Busiest            ThreadLoad `json:"busiest,omitzero"`
	BusiestWhileQueued ThreadLoad `json:"busiest_while_queued,omitzero"`

	// Still is the threads that, at the last sample, were in a futex and had not run for a second
	// or more. NewlyStill is those among them that had run or started during the watch.
	Still      int `json:"still,omitempty"`
	NewlyStill int `json:"newly_still,omitempty"`
	// PipeStillMS is the longest time that a thread stayed in one write to a full pipe.
	PipeStillMS float64 `json:"pipe_still_ms,omitempty"`
	// ToOutput is set when that pipe is, as far as can be seen, the app's standard output or error.
	ToOutput bool `json:"to_output,omitempty"`
}

// ThreadLoad is the shares of its time that one thread ran, and waited for a CPU.
type ThreadLoad struct {
	Running       float64 `json:"running"`
	WaitingForCPU float64 `json:"waiting_for_cpu,omitempty"`
}

// Runtime is what an app's code runs on.
type Runtime string

// The runtimes that are recognised.
const (
	RuntimeJVM    Runtime = "jvm"
	RuntimeGo     Runtime = "go"
	RuntimeNode   Runtime = "node"
	RuntimePython Runtime = "python"
	RuntimeRuby   Runtime = "ruby"
	RuntimePHP    Runtime = "php"
	RuntimeDotNet Runtime = "dotnet"
)
