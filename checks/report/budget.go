package report

// Budget is how long a container's requests take, and where that time goes.
type Budget struct {
	// Container is empty outside a pod, and where the run does not know its name.
	Container string `json:"container"`
	// Worker is set for a container that serves no requests. Shares then divide the wall time of its
	// threads that do something, and all times are 0.
	Worker bool `json:"worker,omitempty"`
	// RequestMS is the mean latency. Where no request ends, it is the mean age of those that wait.
	RequestMS         float64 `json:"request_ms"`
	RequestsPerSecond float64 `json:"requests_per_second"`
	// Unanswered is set when there are no shares because clients sent data, and none of it was seen to get an answer.
	Unanswered bool `json:"unanswered,omitempty"`
	// MostTimeOut is set when most requests end with their client, or the app's own call, giving up.
	MostTimeOut bool `json:"most_time_out,omitempty"`
	// Samples is how many looks at the container the budget rests on.
	Samples int `json:"samples"`
	// Shares add up to 1, and run from the largest down. There are none when no request came.
	Shares []TimeShare `json:"shares"`
	// Slowest is the budget of the slow requests alone, where most requests are fast.
	Slowest *SlowRequests `json:"slowest,omitempty"`
}

// WhyUntimed says why a budget has no latency, as in "no requests came". It is empty if it has one.
func (b Budget) WhyUntimed() string {
	switch {
	case b.Worker:
		return "it serves no requests"
	case b.Unanswered:
		return "no request was answered"
	case len(b.Shares) == 0:
		return "no requests came"
	}
	return ""
}

// SlowRequests is the budget of the few slow requests among fast ones.
type SlowRequests struct {
	// Fraction is their part of all requests.
	Fraction  float64     `json:"fraction"`
	RequestMS float64     `json:"request_ms"`
	Shares    []TimeShare `json:"shares"`
}

// TimeShare is one part of a request's time.
type TimeShare struct {
	Kind ShareKind `json:"kind"`
	// Subject is the peer, listener, resolver or mount point that holds the time. Some kinds have none.
	Subject string `json:"subject,omitempty"`
	// Name is the subject's Service or pod, such as "Service db", where that is known.
	Name string `json:"name,omitempty"`
	// Container is set when another container of the pod spends the time, as a sidecar does.
	Container string  `json:"container,omitempty"`
	Share     float64 `json:"share"`
	MS        float64 `json:"ms"`
	// RoundTrips is the calls to a peer for each request.
	RoundTrips float64 `json:"round_trips,omitempty"`
}

// ShareKind is what holds a part of a request's time. Later releases may add more.
type ShareKind string

// The kinds of share.
const (
	ShareCPU        ShareKind = "cpu"        // the app computes
	ShareThrottled  ShareKind = "throttled"  // stopped by a CPU limit
	ShareCPUWait    ShareKind = "cpu-wait"   // ready to run, on a node with no free CPU
	ShareGC         ShareKind = "gc"         // garbage collection
	ShareMemory     ShareKind = "memory"     // reading back pages that the memory limit pushed out
	ShareDisk       ShareKind = "disk"       // disk reads and writes
	ShareLog        ShareKind = "log"        // blocked on a full output pipe
	ShareLock       ShareKind = "lock"       // a lock whose holder makes no progress
	ShareSleep      ShareKind = "sleep"      // sleeps and back-offs
	ShareDNS        ShareKind = "dns"        // the app's own lookups
	ShareConnect    ShareKind = "connect"    // TCP handshakes, lost SYNs included
	ShareRetransmit ShareKind = "retransmit" // lost packets on open connections
	ShareNagle      ShareKind = "nagle"      // a small write that waits for a delayed ACK
	SharePeer       ShareKind = "peer"       // a dependency's answer
	ShareClient     ShareKind = "client"     // clients that read slowly
	ShareUnseen     ShareKind = "unseen"     // time that could not be placed
)
