package report

// Chain is the way that a request's time takes from the report's pod to the last one, as --follow found it.
type Chain struct {
	Hops []Hop `json:"hops,omitempty"`
	// Root is nil when no fault on the way holds the time.
	Root *Root `json:"root,omitempty"`
	// End says why the last peer was not followed, or what was found behind it.
	End string `json:"end,omitempty"`
}

// Hop is one call on the way.
type Hop struct {
	// Peer is the address that is called, and Name its owner, such as "Service api" or "pod db-0".
	Peer string `json:"peer"`
	Name string `json:"name,omitempty"`
	// Share is the part of the caller's time that goes there. With OfSlowest, that of its slow requests alone.
	Share     float64 `json:"share,omitempty"`
	OfSlowest bool    `json:"of_slowest,omitempty"`
	// Pods counts those that run behind the peer. Examined of them gave a report, and Slow names those of them that hold the time.
	Pods     int      `json:"pods,omitempty"`
	Examined int      `json:"examined,omitempty"`
	Slow     []string `json:"slow,omitempty"`
}

// Root is the fault at the end of a chain, and the pod in which it was found.
type Root struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Cause     Cause  `json:"cause"`
	Subject   string `json:"subject,omitempty"`
}

// Followed is a pod that --follow came to, and what was found there.
type Followed struct {
	Step      int    `json:"step"` // 1 for a peer of the report's own pod
	Peer      string `json:"peer"`
	Service   string `json:"service,omitempty"`
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Status    Status `json:"status"`
	// Error is why it could not be examined.
	Error string `json:"error,omitempty"`
	// Diagnoses name results of that pod's own run, which this report does not hold.
	Diagnoses []Diagnosis `json:"diagnoses,omitempty"`
	// Budget is that of its app.
	Budget *Budget `json:"budget,omitempty"`
}
