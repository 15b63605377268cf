package report

// Diagnosis is one root cause, with the results that prove it and those that it explains.
// Evidence and Fix mark commands and literal lines as a Result does.
type Diagnosis struct {
	Cause Cause `json:"cause"`
	// Subject is the peer, listener, probe or mount point that the cause is about. Some causes have none.
	Subject    string     `json:"subject,omitempty"`
	Container  string     `json:"container,omitempty"`
	Status     Status     `json:"status"`
	Confidence Confidence `json:"confidence"`
	Summary    string     `json:"summary"`
	// Share is the part of a request's time that the cause holds. A failure, such as a full disk, holds none.
	Share float64 `json:"share,omitempty"`
	// Code is the app's own lines that hold that time, and Stacks their call paths, from the largest share down.
	Code   []Code  `json:"code,omitempty"`
	Stacks []Stack `json:"stacks,omitempty"`
	// When is set for a fault that a long watch saw come or go.
	When *When `json:"when,omitempty"`
	// Evidence is the proof of the cause, and Effects what it does to the app and its clients.
	Evidence []string `json:"evidence,omitempty"`
	Effects  []string `json:"effects,omitempty"`
	// Results runs from cause to effect.
	Results []ResultRef `json:"results"`
	Fix     string      `json:"fix,omitempty"`
}

// ResultRef names one result of the same report.
type ResultRef struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// Confidence is how firmly the evidence points to a cause.
type Confidence string

// The degrees of confidence, firmest first.
const (
	Proven   Confidence = "proven"   // the fault itself was measured
	Likely   Confidence = "likely"   // it accounts for the wait that was measured
	Possible Confidence = "possible" // it fits, and so may other causes
)

// Cause is a kind of fault. Later releases may add more.
type Cause string

// The causes. docs/causes.md describes each.
const (
	CauseServiceLinks      Cause = "service-links"
	CauseLargeEnvironment  Cause = "large-environment"
	CauseExecProbe         Cause = "exec-probe"
	CauseSYNLoss           Cause = "syn-loss"
	CauseUnreachable       Cause = "unreachable"
	CauseDNS               Cause = "dns"
	CauseSlowDependency    Cause = "slow-dependency"
	CausePacketLoss        Cause = "packet-loss"
	CauseDeadConnection    Cause = "dead-connection"
	CauseCertificate       Cause = "certificate"
	CauseRoundTrips        Cause = "round-trips"
	CauseNagle             Cause = "nagle"
	CauseOwnCPU            Cause = "own-cpu"
	CauseSleep             Cause = "sleep"
	CauseSlowClient        Cause = "slow-client"
	CauseWorkersBusy       Cause = "workers-busy"
	CauseLock              Cause = "lock"
	CauseOneThread         Cause = "one-thread"
	CauseLogPipe           Cause = "log-pipe"
	CauseCPULimit          Cause = "cpu-limit"
	CauseCPUContention     Cause = "cpu-contention"
	CauseOOMKill           Cause = "oom-kill"
	CauseDiskSlow          Cause = "disk-slow"
	CauseDiskFull          Cause = "disk-full"
	CauseMemoryThrash      Cause = "memory-thrash"
	CauseGC                Cause = "gc"
	CauseProcessLimit      Cause = "process-limit"
	CauseSocketLeak        Cause = "socket-leak"
	CauseFileLimit         Cause = "file-limit"
	CausePorts             Cause = "ports"
	CauseZombies           Cause = "zombies"
	CauseFailingProbe      Cause = "failing-probe"
	CauseSlowStart         Cause = "slow-start"
	CauseCrash             Cause = "crash"
	CauseCannotStart       Cause = "cannot-start"
	CauseSlowShell         Cause = "slow-shell"
	CauseLinkCollision     Cause = "link-collision"
	CauseMemoryLimit       Cause = "memory-limit"
	CauseFailingDependency Cause = "failing-dependency"
	CauseMTU               Cause = "mtu"
	CauseConntrack         Cause = "conntrack"
	CauseIntercepted       Cause = "intercepted"
	CauseErrors            Cause = "errors"
	CauseOther             Cause = "other"
	CauseUnexplained       Cause = "unexplained"
)
