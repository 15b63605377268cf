package record

// History is what the plugin read, on the user's machine, of one container's past: its last run,
// the pod's events and the end of its log. All text is masked, escaped and bounded.
type History struct {
	Container string `json:"container"`
	// LastRunS is how long the run that ended last had lasted.
	LastRunS float64 `json:"last_run_s,omitempty"`
	// ReadyInLastRun is true when its readiness probe is known to have passed in that run.
	ReadyInLastRun bool `json:"ready_in_last_run,omitempty"`
	// Killer is the first probe whose failure restarts the container: its startup probe, or else its liveness probe.
	Killer *KillingProbe `json:"killer,omitempty"`

	// ProbeFailures has the latest of each kind of probe, newest first.
	ProbeFailures []ProbeFailure `json:"probe_failures,omitempty"`
	ErrorLines    []ErrorLine    `json:"error_lines,omitempty"`
	// EventsError and LogError say why those could not be read.
	EventsError string `json:"events_error,omitempty"`
	LogError    string `json:"log_error,omitempty"`
}

// KillingProbe is a startup or liveness probe, and what the events say that it did.
type KillingProbe struct {
	Kind string `json:"kind"`
	// Handler is the name of its field: httpGet, tcpSocket, grpc or exec.
	Handler string `json:"handler"`
	Port    int    `json:"port,omitempty"`
	Path    string `json:"path,omitempty"`
	// Plain is true when Handler, Port and Path describe the handler fully.
	Plain bool `json:"plain,omitempty"`

	DelayS           int `json:"delay_s,omitempty"`
	PeriodS          int `json:"period_s"`
	TimeoutS         int `json:"timeout_s"`
	FailureThreshold int `json:"failure_threshold"`
	// GraceS is the termination grace period.
	GraceS int `json:"grace_s"`

	Kills int `json:"kills,omitempty"`
	// KilledAfterS is the time from the start of the last run to its kill, if an event records that.
	KilledAfterS float64 `json:"killed_after_s,omitempty"`
}

// ProbeFailure is an event of the kubelet's about a probe that failed.
type ProbeFailure struct {
	Kind    string  `json:"kind"`
	Message string  `json:"message"`
	Count   int     `json:"count"`
	AgoS    float64 `json:"ago_s"`
}

// ErrorLine stands for the lines of a log that differ only in their numbers.
type ErrorLine struct {
	Text  string `json:"text"`
	Count int    `json:"count"`
	// Ended is true when a run that has ended wrote it.
	Ended bool `json:"ended,omitempty"`
}

// OtherContainer is a container of the pod that the plugin examined beside the app's, or tried to.
type OtherContainer struct {
	Name string `json:"name"`
	// Error is why it could not be examined.
	Error    string     `json:"error,omitempty"`
	Place    Place      `json:"place,omitzero"`
	Progress []Progress `json:"progress,omitempty"`
	App      *App       `json:"app,omitempty"`
	// Vitals has no sockets: the snapshot has those once, for the whole pod. Its timeline has only rows.
	Vitals *Vitals `json:"vitals,omitempty"`
	Stacks *Stacks `json:"stacks,omitempty"`
	// Listens is the addresses of the pod's listeners that it holds.
	Listens []string `json:"listens,omitempty"`
}

// PeerOwner is the Service and the pods behind a peer's address.
type PeerOwner struct {
	// Subject is the peer as a diagnosis names it.
	Subject   string `json:"subject"`
	Namespace string `json:"namespace"`
	Service   string `json:"service,omitempty"`
	// Direct is true when the address is the one pod's own, and not the Service's.
	Direct bool `json:"direct,omitempty"`
	// Followed is true when --follow goes on to this peer.
	Followed bool `json:"followed,omitempty"`
	// Pods names the first few of PodCount.
	Pods     []string `json:"pods,omitempty"`
	PodCount int      `json:"pod_count"`
}
