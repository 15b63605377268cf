package record

// Place is where podtriage runs and with what access. All of it is ours, not the app's.
type Place struct {
	InPod       bool `json:"in_pod"`
	HostNetwork bool `json:"host_network,omitempty"` // a pod in the node's network namespace
	HostPID     bool `json:"host_pid,omitempty"`     // a pod that sees the node's processes
	// OwnContainer is true when podtriage is the command of one of the pod's ordinary containers, as in a Job, and sees
	// no other container.
	OwnContainer bool `json:"own_container,omitempty"`

	Pod        string `json:"pod,omitempty"`
	PodUID     string `json:"pod_uid,omitempty"` // only when the pod's name cannot be learned
	Namespace  string `json:"namespace,omitempty"`
	Node       string `json:"node,omitempty"`
	Container  string `json:"container,omitempty"`
	Image      string `json:"image,omitempty"`
	APIService string `json:"api_service,omitempty"` // HOST:PORT
	Kernel     string `json:"kernel,omitempty"`
	UID        int    `json:"uid"`
	GID        int    `json:"gid"`
	// Capabilities lists those of ours that widen what we can see: NET_ADMIN and SYS_PTRACE.
	Capabilities []string `json:"capabilities,omitempty"`
}

// App is the process under examination. A Snapshot has none where no app is to be expected:
// outside a pod, on a node, or in a container of our own.
type App struct {
	PID int `json:"pid"` // 0 when none is visible, as without kubectl debug's --target

	Name      string `json:"name,omitempty"`
	Container string `json:"container,omitempty"`
	UID       int    `json:"uid"`
	GID       int    `json:"gid"`
	// Others names the other containers' main processes, when the pod shares its PID namespace.
	Others []string `json:"others,omitempty"`
	// SameContainer is true when we run in the app's own container, as under kubectl exec.
	SameContainer bool `json:"same_container,omitempty"`
	// Readable is true when we may read its environment and its files.
	Readable bool `json:"readable"`
	// Needs is the least access that makes it readable.
	Needs Access `json:"needs,omitempty"`
	// StacksNeedPtrace is true when Yama closes its memory to all but root with SYS_PTRACE, and its stacks may be read from there.
	StacksNeedPtrace bool `json:"stacks_need_ptrace,omitempty"`
	// OtherProfile is true when we may not read the app, and AppArmor confines us under another profile than the app's.
	OtherProfile bool `json:"other_profile,omitempty"`
	// NoShell is true when its file system is known to hold no shell.
	NoShell bool `json:"no_shell,omitempty"`
}

// Access is what a debug container must have to read another process.
type Access string

// The levels of access, least first.
const (
	AccessSameIDs Access = "same-ids" // the app's UID and GID
	AccessRoot    Access = "root"     // those, and the capabilities that root has by default
	AccessPtrace  Access = "ptrace"   // root with SYS_PTRACE
)
