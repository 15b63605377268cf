// Package display names the places that the live screen draws by hand, for a check's row to refer to.
// They are not in package report, so that the screen can change without breaking a released name.
package display

// The panels with pictures, for report.Check.Panel. Any other title gets a panel that lists its results.
const (
	Overview    = "Overview"
	Waits       = "Waits"
	Connects    = "Connects"
	Exec        = "Exec"
	Environment = "Environment"
	ExecProbes  = "Probes"
	HTTP        = "HTTP"
	App         = "App"
	DNS         = "DNS"
	Node        = "Node"
)

// The gauges, columns and bars of those panels, for report.Check.Picture.
const (
	Requests     = "requests"
	Threads      = "threads"
	Dependencies = "dependencies"
	Connections  = "connections"

	Retransmits    = "retransmits"
	FailedConnects = "failed connects"

	ShellStarts  = "shell starts"
	ExecveStarts = "execve starts"
	ExecLimit    = "exec limit"

	State         = "state"
	CPU           = "CPU"
	Memory        = "memory"
	NodeLoad      = "node load"
	Paging        = "paging"
	GC            = "garbage collection"
	DiskWait      = "disk wait"
	DiskSpace     = "disk space"
	Tasks         = "tasks"
	Files         = "files"
	Zombies       = "zombies"
	ListenQueues  = "listen queues"
	StuckConnects = "stuck connects"
	Ports         = "ports"
	Peers         = "peers"

	Conntrack = "conntrack"
	SNATRules = "SNAT rules"
	ExecLoad  = "exec load"
	Pods      = "pods"
)
