package record

// ContainerState is what the kubelet had reported of a container when this pod's file was made.
// None of it is measured.
type ContainerState struct {
	Name string `json:"name"`
	// App marks the container that the run is about.
	App bool `json:"app,omitempty"`
	// Deleting is set when the whole pod was being deleted.
	Deleting bool `json:"deleting,omitempty"`

	Running bool `json:"running"`
	Ready   bool `json:"ready"`
	// WasReady is true when it is not ready now, but was at some time since its start.
	WasReady bool `json:"was_ready,omitempty"`
	// Started tells that its startup probe, if it has one, had passed.
	Started  bool `json:"started,omitempty"`
	Restarts int  `json:"restarts,omitempty"`
	// Waiting is why it was not running, unless it had Ended.
	Waiting string         `json:"waiting,omitempty"`
	Ended   *ContainerExit `json:"ended,omitempty"`
	// Previous is the end of the run before.
	Previous *ContainerExit `json:"previous,omitempty"`

	// EndedDuringRun is true when it was running before the plugin touched the pod, and ended before the run did.
	EndedDuringRun bool `json:"ended_during_run,omitempty"`

	// AgeS is from the container's start to the start of our run.
	AgeS float64 `json:"age_s,omitempty"`
	// ReadyByS is the earliest age at which its probes' delays and periods let it become ready. StartupS is the time
	// that its startup probe allows.
	ReadyByS float64 `json:"ready_by_s,omitempty"`
	StartupS float64 `json:"startup_s,omitempty"`

	// Declared is nil when its spec declares no port.
	Declared *DeclaredPorts `json:"declared,omitempty"`
	// MemoryLimit is as its spec has it.
	MemoryLimit string `json:"memory_limit,omitempty"`
}

// ContainerExit is how a container ended.
type ContainerExit struct {
	Code   int    `json:"code"`
	Reason string `json:"reason,omitempty"`
}

// DeclaredPorts are those in a container's spec.
type DeclaredPorts struct {
	Ports []int `json:"ports,omitempty"`
}
