package record

// Exec is how long processes take to start.
type Exec struct {
	// Environments are those that were timed: ours, and dummies of the same size for any others that differ.
	Environments []TimedEnvironment `json:"environments,omitempty"`
	Timings      []ExecTiming       `json:"timings,omitempty"`
	// AppObstacle is why no stand-in for the app's environment could be made.
	AppObstacle Obstacle `json:"app_obstacle,omitempty"`
	// NoShell is true when there was no shell to time.
	NoShell bool `json:"no_shell,omitempty"`
	// FreeMemoryBytes is set when the memory left under the limit was too little to start children.
	FreeMemoryBytes *int64 `json:"free_memory_bytes,omitempty"`
	// SpentCPUMs is what the children used, with our own start and work.
	SpentCPUMs float64 `json:"spent_cpu_ms"`
}

// TimedEnvironment is the size of an environment that was timed.
type TimedEnvironment struct {
	Origin Origin `json:"origin"`
	EnvSize
}

// Workload is what a timed child does.
type Workload string

// The workloads.
const (
	WorkloadExecve   Workload = "execve"   // the call alone, to a program that leaves at once
	WorkloadShell    Workload = "shell"    // SHELL -c exit
	WorkloadPipeline Workload = "pipeline" // the shell's start and one pipeline of builtins
)

// ExecTiming is one workload under one environment, whole and trimmed.
type ExecTiming struct {
	Workload     Workload   `json:"workload"`
	Program      string     `json:"program"`
	File         string     `json:"file,omitempty"` // a shell's path, with symbolic links resolved
	Origin       Origin     `json:"origin"`
	Full         StartTimes `json:"full"`
	WithoutLinks StartTimes `json:"without_links"`
	Minimal      StartTimes `json:"minimal"`
}

// StartTimes sums up the starts of one child. With no samples, it was not timed.
type StartTimes struct {
	WallMs    float64   `json:"wall_ms"`   // median
	CPUMs     float64   `json:"cpu_ms"`    // median
	SpreadMs  float64   `json:"spread_ms"` // median distance of the wall times from their median
	SamplesMs []float64 `json:"samples_ms,omitempty"`
	// LowerBound is true when the only child was killed for using up the CPU budget. The true times are longer.
	LowerBound bool `json:"lower_bound,omitempty"`
	// TooBig is true when execve failed with "argument list too long".
	TooBig bool `json:"too_big,omitempty"`
	// Failure says why the child could not be timed otherwise.
	Failure string `json:"failure,omitempty"`
}
