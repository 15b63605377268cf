package record

import "time"

// ExecProbes is what entered the app's PID namespace from outside while we watched, as exec probes do.
type ExecProbes struct {
	// Done is false while the watch goes on.
	Done bool `json:"done"`
	// Blind says why nothing could be watched; the measured fields are then empty.
	Blind WatchBlindness `json:"blind,omitempty"`
	// NoneDeclared is set with WatchHostNamespace if the pod's spec has no exec probe, so none was missed.
	NoneDeclared bool `json:"none_declared,omitempty"`
	// Error is the system's message, with WatchDenied.
	Error string `json:"error,omitempty"`

	// StartedAt is what the runs' starts count from.
	StartedAt time.Time `json:"started_at,omitzero"`

	WatchedS float64 `json:"watched_s"`
	PlannedS float64 `json:"planned_s"`
	// HasPodFile tells that there was a pod file with the app's container in it.
	HasPodFile bool `json:"has_pod_file,omitempty"`
	// OnGKE tells that the pod's node is named as GKE names its nodes.
	OnGKE bool `json:"on_gke,omitempty"`

	Schedules []ExecSchedule `json:"schedules,omitempty"`
	// NotProbes entered too, and are known to be something else.
	NotProbes []OtherEntry `json:"not_probes,omitempty"`

	// UnseenProcesses counts the processes and threads, anyone's, that started and exited between two polls.
	UnseenProcesses int `json:"unseen_processes,omitempty"`
	// PausedMs is how long the watch itself was kept from running, as by the pod's CPU limit.
	PausedMs float64 `json:"paused_ms,omitempty"`
	// OmittedRuns were seen, and left out to keep the report small.
	OmittedRuns int `json:"omitted_runs,omitempty"`
}

// WatchBlindness is a reason why exec probes cannot be seen from here.
type WatchBlindness string

// The reasons.
const (
	WatchNoPod         WatchBlindness = "no-pod"         // there is no app: outside a pod, or on a node
	WatchOwnNamespace  WatchBlindness = "own-namespace"  // no app shares our PID namespace
	WatchHostNamespace WatchBlindness = "host-namespace" // we are in the host's PID namespace, which nothing enters from outside
	WatchDenied        WatchBlindness = "denied"         // /proc cannot be read, or hides others' processes
)

// ExecSchedule is the runs of one exec probe. With neither PeriodS nor Spec, it is a command that ran at irregular
// times and may be no probe at all.
type ExecSchedule struct {
	// Command is masked and quoted for a shell. It is "[name]" if the process was gone before its
	// arguments could be read, and "[unknown]" if even its name was.
	Command string `json:"command"`
	// Container is empty if it is not known.
	Container string `json:"container,omitempty"`
	// PeriodS is the time from one start to the next; 0 if it is not known.
	PeriodS float64 `json:"period_s,omitempty"`
	// Spec is the probe in the pod's spec that the runs belong to.
	Spec *ExecSpec `json:"spec,omitempty"`
	// CPULimitCores is the container's limit; 0 if it has none or it is not known.
	CPULimitCores float64 `json:"cpu_limit_cores,omitempty"`
	// Shell is the name of the first shell that a run started; bash for an sh that is known to be bash.
	Shell string `json:"shell,omitempty"`
	// RunCount can exceed len(Runs), which holds the latest, oldest first.
	RunCount int       `json:"run_count"`
	Runs     []ExecRun `json:"runs,omitempty"`
}

// ExecSpec is an exec probe as the pod's spec declares it.
type ExecSpec struct {
	Kind             string `json:"kind"` // liveness, readiness or startup
	PeriodS          int    `json:"period_s"`
	TimeoutS         int    `json:"timeout_s"`
	FailureThreshold int    `json:"failure_threshold"`
	// DelayLeftS is how much of its initialDelaySeconds was left when the watch began.
	DelayLeftS int `json:"delay_left_s,omitempty"`
	// Port is the container's first TCP port, or 0.
	Port int `json:"port,omitempty"`
	// OutOfSight is set when the container's processes are in another PID namespace.
	OutOfSight bool `json:"out_of_sight,omitempty"`
}

// ExecRun is one run of a command with all of its children. The figures are sampled, so they can
// fall short by the last few milliseconds.
type ExecRun struct {
	// StartS counts from the start of the watch.
	StartS float64 `json:"start_s"`
	// WallMs and CPUMs count from the command's execve.
	WallMs float64 `json:"wall_ms"`
	CPUMs  float64 `json:"cpu_ms"`
	// SetupCPUMs is what the container runtime spent in the process before that.
	SetupCPUMs float64 `json:"setup_cpu_ms,omitempty"`
	// PeakBytes is the highest sum of resident memory.
	PeakBytes int64 `json:"peak_bytes,omitempty"`
	// PausedMs is the part of WallMs in which podtriage itself was paused too.
	PausedMs float64 `json:"paused_ms,omitempty"`
	// LeftBehind counts the children that outlived the command.
	LeftBehind int `json:"left_behind,omitempty"`
	// Running is set if it had not ended; its figures are then lower bounds.
	Running bool `json:"running,omitempty"`
}

// OtherEntry is a program that entered the namespace and is not a probe.
type OtherEntry struct {
	Name string    `json:"name"`
	Kind EntryKind `json:"kind"`
	Runs int       `json:"runs"`
}

// EntryKind is how an entry is known not to be a probe.
type EntryKind string

// The kinds.
const (
	EntryOtherContainer EntryKind = "other-container" // such as another debug container
	EntryTerminal       EntryKind = "terminal"        // kubectl exec -t
	EntryNotInSpec      EntryKind = "not-in-spec"     // it ran at irregular times, and is not in the pod file
)
