package record

// Resources is the app's use of disks, memory, the node's CPUs and processes. Counters are changes during the watch
// unless named Lifetime. A part that could not be read is nil.
type Resources struct {
	Volumes []Volume  `json:"volumes,omitempty"` // bounded, those with open files first
	Paging  *Paging   `json:"paging,omitempty"`
	Stalls  *Stalls   `json:"stalls,omitempty"`
	Load    *NodeLoad `json:"load,omitempty"`
	Heap    *Heap     `json:"heap,omitempty"`
	Tasks   *Tasks    `json:"tasks,omitempty"`
	Spec    *Allotted `json:"spec,omitempty"`
}

// Allotted is what the pod's spec gives the app's container.
type Allotted struct {
	RequestCores float64 `json:"request_cores"`
	// PodMemoryBytes is a limit of the whole pod that its other containers can use up.
	PodMemoryBytes int64 `json:"pod_memory_bytes,omitempty"`
}

// Volume is one mount of the app's container.
type Volume struct {
	Mount    string `json:"mount"`
	Name     string `json:"name,omitempty"` // in the pod's spec
	Type     string `json:"type"`           // of its file system
	ReadOnly bool   `json:"read_only,omitempty"`
	// Room is nil if statfs failed with Error or has not returned. It is never asked of a FUSE file system.
	Room  *Room  `json:"room,omitempty"`
	Error string `json:"error,omitempty"`
	// UnansweredMS is how long our last statfs call has been blocked.
	UnansweredMS float64 `json:"unanswered_ms,omitempty"`
	// OpenFiles is the most files that the app had open there at once, and WritingFiles the most open for writing.
	OpenFiles    int `json:"open_files,omitempty"`
	WritingFiles int `json:"writing_files,omitempty"`
	// Operations is the app's reads and writes on the block device. DeviceOperations is everyone's,
	// which took DeviceWaitMS in sum. All are 0 where the mount names no such device.
	Operations       int64   `json:"operations,omitempty"`
	DeviceOperations int64   `json:"device_operations,omitempty"`
	DeviceWaitMS     float64 `json:"device_wait_ms,omitempty"`
}

// Room is the size of a file system, and what the app may still use of it.
type Room struct {
	Bytes       int64 `json:"bytes"`
	FreeBytes   int64 `json:"free_bytes"`
	GrowthBytes int64 `json:"growth_bytes,omitempty"`
	Inodes      int64 `json:"inodes,omitempty"` // 0 where they have no fixed number
	FreeInodes  int64 `json:"free_inodes,omitempty"`
	// ChangedAtAgeS is how old the app was at the latest change to a file there, or 0 for none in its
	// life. Changes are looked for only when room is short and no file is open for writing.
	ChangedAtAgeS  float64 `json:"changed_at_age_s,omitempty"`
	ChangedInWatch bool    `json:"changed_in_watch,omitempty"`
}

// Paging is the page faults and memory pressure of the app's cgroup.
type Paging struct {
	// RefaultBytes is the pages that were read again soon after they had been evicted. It is nil if
	// the kernel does not count them.
	RefaultBytes *int64 `json:"refault_bytes,omitempty"`
	MajorFaults  int64  `json:"major_faults"`
	UsedBytes    int64  `json:"used_bytes"` // with all cache
	// HighBytes is memory.high, and HighEvents how often the app was held back at it.
	HighBytes  int64 `json:"high_bytes,omitempty"`
	HighEvents int64 `json:"high_events,omitempty"`
	// OfPod is set when the memory figures are those of the whole pod's cgroup.
	OfPod bool `json:"of_pod,omitempty"`
}

// Stalls is the share of the watch in which some task of the app waited for each resource (PSI). Only cgroup v2 reports it.
type Stalls struct {
	CPU    float64 `json:"cpu"`
	Memory float64 `json:"memory"`
	IO     float64 `json:"io"`
}

// NodeLoad is the use, by anyone, of the CPUs that the app may run on.
type NodeLoad struct {
	CPUs      int     `json:"cpus"`
	NodeCPUs  int     `json:"node_cpus"`
	BusyCores float64 `json:"busy_cores"`
	// StolenCores is the part of BusyCores that a hypervisor gave to other machines.
	StolenCores float64 `json:"stolen_cores,omitempty"`
}

// Heap is the memory of the app's largest process, and its runtime's memory settings.
type Heap struct {
	AnonymousBytes int64        `json:"anonymous_bytes"` // the peak
	Settings       []Setting    `json:"settings,omitempty"`
	JVM            *JVMCounters `json:"jvm,omitempty"`
}

// Setting is the value of one known runtime variable or option, such as -Xmx or GOMEMLIMIT.
type Setting struct {
	Name    string      `json:"name"`
	Runtime Runtime     `json:"runtime"`
	Kind    SettingKind `json:"kind"`
	Value   int64       `json:"value"`
}

// SettingKind is what a Setting's number means.
type SettingKind string

// The kinds of setting.
const (
	HeapLimit   SettingKind = "heap-limit"   // in bytes
	HeapPercent SettingKind = "heap-percent" // of the memory limit
	HeapGrowth  SettingKind = "heap-growth"  // in percent between collections; -1 for no bound
	Processors  SettingKind = "processors"   // how many the runtime sizes its threads for
)

// JVMCounters is the JVM's own garbage collection counters.
type JVMCounters struct {
	WatchedMS       float64 `json:"watched_ms"`
	PausedMS        float64 `json:"paused_ms"`
	Collections     int64   `json:"collections"`
	FullCollections int64   `json:"full_collections"`
	OldBytes        int64   `json:"old_bytes"`
	OldLimitBytes   int64   `json:"old_limit_bytes"`
}

// Tasks is the peak number of the app's processes and threads, with the limit that leaves the least room.
type Tasks struct {
	Count int64 `json:"count"`
	Limit int64 `json:"limit,omitempty"`
	// OfUser is set when Limit is RLIMIT_NPROC, and not the cgroup's.
	OfUser bool `json:"of_user,omitempty"`
	// Cgroup is set when the cgroup was read. Refused then counts the forks that its limits refused.
	Cgroup          bool  `json:"cgroup,omitempty"`
	Refused         int64 `json:"refused,omitempty"`
	LifetimeRefused int64 `json:"lifetime_refused,omitempty"`
}
