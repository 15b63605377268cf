package record

// Vitals is the app sensor's record. Counters are changes during the watch unless named Lifetime, and leave out
// podtriage's own activity. A part that could not be read is nil.
type Vitals struct {
	Done      bool    `json:"done"`
	WatchedMS float64 `json:"watched_ms"`
	// Exited is set if the app's process ended during the watch. The parts keep their last readings.
	Exited bool `json:"exited,omitempty"`

	CPU      *CPUVitals    `json:"cpu,omitempty"`
	Memory   *MemoryVitals `json:"memory,omitempty"`
	Zombies  *ZombieVitals `json:"zombies,omitempty"`
	Files    *FileVitals   `json:"files,omitempty"`
	Sockets  *SocketVitals `json:"sockets,omitempty"`
	Waits    *Waits        `json:"waits,omitempty"`
	Threads  *Threads      `json:"threads,omitempty"`
	Database *Database     `json:"database,omitempty"`
	Slices   *Slices       `json:"slices,omitempty"`

	Resources *Resources `json:"resources,omitempty"`
	// Timeline is nil in the Vitals of a Stretch.
	Timeline *Timeline `json:"timeline,omitempty"`

	// CgroupError is why throttling or memory could not be read. CgroupDenied says that the app's user could have read them.
	CgroupError  string `json:"cgroup_error,omitempty"`
	CgroupDenied bool   `json:"cgroup_denied,omitempty"`
	ProcessError string `json:"process_error,omitempty"`
	SocketError  string `json:"socket_error,omitempty"`
	// OtherNetwork is set if the app is in another network namespace, whose sockets cannot be listed.
	OtherNetwork bool `json:"other_network,omitempty"`
	// SharedNetwork is set if the network is a whole host's, and the app's sockets cannot be told from the rest.
	SharedNetwork bool `json:"shared_network,omitempty"`
}

// CPUVitals is the app's use of the CPU, and how long it was kept from it.
type CPUVitals struct {
	// Cgroup is the version of the cgroup that was read, or 0 for none. Only the run queue's wait is then known.
	Cgroup     int     `json:"cgroup"`
	LimitCores float64 `json:"limit_cores,omitempty"`
	UsedCores  float64 `json:"used_cores"`
	OwnCores   float64 `json:"own_cores"`        // podtriage's, not part of UsedCores
	Shared     bool    `json:"shared,omitempty"` // podtriage runs in the app's own cgroup
	// UsedByCgroup is set if UsedCores is the whole cgroup's, with its exec probes. Otherwise it is that
	// of the app's process and its descendants.
	UsedByCgroup bool `json:"used_by_cgroup,omitempty"`

	Periods                  int64   `json:"periods"`
	ThrottledPeriods         int64   `json:"throttled_periods"`
	ThrottledMS              float64 `json:"throttled_ms"`
	LifetimePeriods          int64   `json:"lifetime_periods"`
	LifetimeThrottledPeriods int64   `json:"lifetime_throttled_periods"`
	// HeldBackMS is the time throttled by any limit, the pod's included. Linux reports it since 6.6.
	HeldBackMS float64 `json:"held_back_ms"`
	// RunQueueMS is the time that the app's threads, in sum, were ready and not running. It is nil
	// if the kernel does not account it.
	RunQueueMS *float64 `json:"run_queue_ms,omitempty"`
}

// MemoryVitals is the memory of the app's cgroup, at its peak during the watch.
type MemoryVitals struct {
	LimitBytes       int64 `json:"limit_bytes,omitempty"`
	WorkingSetBytes  int64 `json:"working_set_bytes"`
	ReclaimableBytes int64 `json:"reclaimable_bytes"` // the caches within the working set
	GrowthBytes      int64 `json:"growth_bytes"`
	OOMKills         int64 `json:"oom_kills"`
	LifetimeOOMKills int64 `json:"lifetime_oom_kills"`
}

// ZombieVitals counts the processes that have exited and stay unreaped.
type ZombieVitals struct {
	Count     int `json:"count"`
	New       int `json:"new"` // of Count, those that were not zombies at the start
	Processes int `json:"processes"`
	// The parent and the name of the most common zombies.
	ParentPID  int    `json:"parent_pid,omitempty"`
	ParentName string `json:"parent_name,omitempty"`
	Name       string `json:"name,omitempty"`
}

// FileVitals is the open files of the app's process that is nearest to its limit.
type FileVitals struct {
	PID    int    `json:"pid"`
	Name   string `json:"name"`
	Open   int    `json:"open"`
	Growth int    `json:"growth"`
	Limit  int64  `json:"limit"`
	// HardLimit is how far the process may raise Limit.
	HardLimit int64 `json:"hard_limit,omitempty"`
	// AtMost is set if the files could not be counted. Open is then the size of the descriptor table, an upper bound.
	AtMost bool `json:"at_most,omitempty"`
}

// SocketVitals is the TCP sockets of the whole pod or, outside a pod, of the app's processes.
type SocketVitals struct {
	Listeners []ListenQueue `json:"listeners,omitempty"` // worst first, bounded
	Peers     []Peer        `json:"peers,omitempty"`     // worst first, then busiest, bounded
	// UnlistedPeers counts the untested ones that Peers leaves out. With PeersUncounted, there were more than could be counted.
	UnlistedPeers  int  `json:"unlisted_peers,omitempty"`
	PeersUncounted bool `json:"peers_uncounted,omitempty"`
	// Overflows is the network namespace's ListenOverflows, podtriage's own included. It is nil if
	// the counter could not be read.
	Overflows *int64 `json:"overflows,omitempty"`
	// UnplacedOverflows is the overflows that are neither podtriage's nor any known listener's, as when the listener
	// has closed.
	UnplacedOverflows int64 `json:"unplaced_overflows,omitempty"`
	MaxBacklog        int   `json:"max_backlog,omitempty"` // net.core.somaxconn
	EphemeralPorts    int   `json:"ephemeral_ports,omitempty"`
	// Coarse is set if sock_diag was denied. Backlogs are then 0 unless the queue overflowed, and Waits
	// has no more than the connections and the accept queues.
	Coarse bool `json:"coarse,omitempty"`
	// Samples is how often the connects in progress were listed, and LongestGapMS the longest time
	// between two lists.
	Samples      int     `json:"samples"`
	LongestGapMS float64 `json:"longest_gap_ms"`
}

// ListenQueue is the accept queue of a listening address.
type ListenQueue struct {
	Address     string `json:"address"`
	Backlog     int    `json:"backlog"`
	PeakQueued  int    `json:"peak_queued"`
	Samples     int    `json:"samples"`
	FullSamples int    `json:"full_samples"`
	// Overflows counts the clients' packets that a full accept queue dropped. OwnOverflows counts further drops that
	// may have been podtriage's own.
	Overflows     int64 `json:"overflows"`
	OwnOverflows  int64 `json:"own_overflows,omitempty"`
	LifetimeDrops int64 `json:"lifetime_drops"` // for any reason
	// OwnLoad is set if podtriage completed handshakes here, which take places in the queue.
	OwnLoad bool `json:"own_load,omitempty"`
}

// Peer is an address that the app connects to. Address is fit to be given as a target.
type Peer struct {
	Address string `json:"address"`
	// Ports is the most local ports in use towards it at once, and TimeWait how many of those were in TIME_WAIT.
	// Reusable says that the kernel may reuse such ports at once.
	Ports    int  `json:"ports"`
	TimeWait int  `json:"time_wait"`
	Reusable bool `json:"reusable,omitempty"`
	// Established is the most connections that were open at once.
	Established int `json:"established"`
	// Stuck is the connects that were seen waiting for an answer to their SYN.
	Stuck          int `json:"stuck,omitempty"`
	MaxRetransmits int `json:"max_retransmits,omitempty"`
	// Probed is set if podtriage connected here too. Ports then counts only those known to be the app's.
	Probed bool `json:"probed,omitempty"`
}
