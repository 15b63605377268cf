package record

// Node is what the node's kernel and container runtime did during the run.
type Node struct {
	Network  NodeNetwork `json:"network"`
	WatchedS float64     `json:"watched_s"`
	// Conntrack and SNAT are nil in a pod's network namespace, where they would be the pod's own.
	Conntrack *Conntrack `json:"conntrack,omitempty"`
	SNAT      *SNAT      `json:"snat,omitempty"`
	// ExecLoad is nil when no container runtime is among the visible processes.
	ExecLoad *ExecLoad `json:"exec_load,omitempty"`
	// Pods is nil whenever ExecLoad is.
	Pods *PodLoad `json:"pods,omitempty"`
}

// NodeNetwork says whose network namespace podtriage ran in.
type NodeNetwork string

// The kinds of network namespace.
const (
	NetworkOfNode   NodeNetwork = "node"   // a kubelet's, or that of a pod with hostNetwork
	NetworkOfRouter NodeNetwork = "router" // no kubelet, but it routes for others
	NetworkOfHost   NodeNetwork = "host"   // a machine's own, with no sign of Kubernetes
	NetworkOfPod    NodeNetwork = "pod"    // a pod's or another container's
)

// Conntrack is the connection tracker. Its counters are changes during the run.
type Conntrack struct {
	// Absent is true when the kernel tracks no connections.
	Absent bool `json:"absent,omitempty"`
	// Unread says why the counters could not be read. They are then zero and mean nothing.
	Unread string `json:"unread,omitempty"`

	InsertFailed int `json:"insert_failed"`
	Drops        int `json:"drops"`       // the failed inserts, and the packets that met a full table
	EarlyDrops   int `json:"early_drops"` // entries evicted from a full table
	// InsertFailedBefore is the count at the start, since the namespace was made.
	InsertFailedBefore int `json:"insert_failed_before"`

	Entries    int `json:"entries"`     // the most seen
	MaxEntries int `json:"max_entries"` // 0 when it could not be read, or there is no limit
}

// SNAT is the rules that rewrite source addresses.
type SNAT struct {
	Total          int `json:"total"`
	NotFullyRandom int `json:"not_fully_random"`
	// Rules holds the first 100, those that are not fully random first.
	Rules []SNATRule `json:"rules,omitempty"`
	// Unread says which rules could not be read, and why.
	Unread []string `json:"unread,omitempty"`
}

// SNATRule is one SNAT or MASQUERADE rule.
type SNATRule struct {
	Backend     string `json:"backend"` // nftables, iptables-nft or iptables-legacy
	Family      string `json:"family"`  // ip, ip6 or inet
	Table       string `json:"table"`
	Chain       string `json:"chain"`
	Handle      uint64 `json:"handle,omitempty"` // as nft -a shows it
	Action      string `json:"action"`           // SNAT or MASQUERADE
	FullyRandom bool   `json:"fully_random"`
	Random      bool   `json:"random,omitempty"` // the older flag
	Comment     string `json:"comment,omitempty"`
}

// ExecLoad is the commands that the runtime started in running containers:
// exec probes, lifecycle hooks and kubectl exec.
type ExecLoad struct {
	// Unread says why execs could not be counted. The daemons' CPU is still right.
	Unread string `json:"unread,omitempty"`
	Execs  int    `json:"execs"`
	// BlindS is the time in which podtriage was paused for long enough to miss an exec.
	BlindS     float64          `json:"blind_s,omitempty"`
	Containers int              `json:"containers"`
	Busiest    []ContainerExecs `json:"busiest,omitempty"`
	Daemons    []DaemonCPU      `json:"daemons,omitempty"`
}

// ContainerExecs is one container's part. Its names are there when the node's /var/log/containers can be listed.
type ContainerExecs struct {
	ID        string `json:"id"` // the first 13 digits, as crictl shows it
	Namespace string `json:"namespace,omitempty"`
	Pod       string `json:"pod,omitempty"`
	Container string `json:"container,omitempty"`
	Execs     int    `json:"execs"`
}

// DaemonCPU is the CPU time that a daemon, or all the shims together, spent during the run.
type DaemonCPU struct {
	Name      string  `json:"name"` // systemd, kubelet, containerd, crio, shims, ...
	Processes int     `json:"processes"`
	CPUMS     float64 `json:"cpu_ms"`
	// ChildrenCPUMS is that of the children reaped during the run: runc, and the commands themselves.
	ChildrenCPUMS float64 `json:"children_cpu_ms"`
}

// PodLoad is the use of the node's CPUs during the run, and the pods that used most.
type PodLoad struct {
	WatchedMS float64 `json:"watched_ms"`
	CPUs      int     `json:"cpus"`
	BusyMS    float64 `json:"busy_ms"` // summed over the CPUs
	// Pods is 0 where the node's cgroups are not mounted.
	Pods int `json:"pods"`
	// Busiest has the first few by CPU, and then the first few of the rest by I/O.
	Busiest []PodUse `json:"busiest,omitempty"`
}

// PodUse is one pod's CPU time, and its reads and writes on block devices.
type PodUse struct {
	UID        string  `json:"uid"`
	Namespace  string  `json:"namespace,omitempty"`
	Pod        string  `json:"pod,omitempty"`
	CPUMS      float64 `json:"cpu_ms"`
	Operations int64   `json:"operations"`
	Bytes      int64   `json:"bytes"`
}
