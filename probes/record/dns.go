package record

// DNS is what looking names up showed. It has no names when there was none to look up.
type DNS struct {
	Config DNSConfig `json:"config"`
	Names  []DNSName `json:"names,omitempty"`
}

// DNSConfig is resolv.conf as the C library reads it, with the defaults filled in.
type DNSConfig struct {
	Servers  []string `json:"servers,omitempty"` // IP:PORT, in order
	Search   []string `json:"search,omitempty"`
	Ndots    int      `json:"ndots"`
	TimeoutS int      `json:"timeout_s"`
	Attempts int      `json:"attempts"`
	Mode     DNSMode  `json:"mode"`
	// ClusterDomain is empty when the search list is not a cluster's, as with dnsPolicy Default.
	ClusterDomain string `json:"cluster_domain,omitempty"`
	// File names the file that the user gave in place of /etc/resolv.conf.
	File string `json:"file,omitempty"`
	// ServersGiven is true when the user's servers replace those of the file.
	ServersGiven bool `json:"servers_given,omitempty"`
}

// DNSMode is how the A and the AAAA query of a lookup are sent.
type DNSMode string

// The modes.
const (
	DNSPaired DNSMode = "paired" // together from one socket, as by default
	DNSSerial DNSMode = "serial" // one after the other, as with single-request
	DNSTCP    DNSMode = "tcp"    // as with use-vc
)

// DNSOutcome is a reply's code in capitals, or in lower case why there was no reply.
type DNSOutcome string

// The outcomes. A reply with another code has that code's name, such as REFUSED.
const (
	DNSAnswered    DNSOutcome = "NOERROR"
	DNSEmpty       DNSOutcome = "NODATA" // NOERROR with no address
	DNSNoName      DNSOutcome = "NXDOMAIN"
	DNSServFail    DNSOutcome = "SERVFAIL"
	DNSTruncated   DNSOutcome = "TRUNCATED"
	DNSLost        DNSOutcome = "lost"        // no reply within the timeout
	DNSUnreachable DNSOutcome = "unreachable" // the network or the server's host said no
	DNSNotSent     DNSOutcome = "not-sent"    // our own trouble, such as no free file descriptor
	DNSPending     DNSOutcome = "pending"     // still awaited, or the run ended first
)

// DNSName is one name: a lookup down the search path, then a sample of repeated lookups.
type DNSName struct {
	Name string `json:"name"`
	// Local is true for an IP address or a name in /etc/hosts: no query is sent.
	Local     bool       `json:"local,omitempty"`
	Outcome   DNSOutcome `json:"outcome"`
	Addresses []string   `json:"addresses,omitempty"` // the first few
	// Steps are the names tried, in order. If one had the answer, it is the last.
	Steps []DNSStep `json:"steps,omitempty"`
	// WastedMS is the time that the steps without the answer took, in the fastest of up to three lookups.
	WastedMS float64 `json:"wasted_ms,omitempty"`
	// PausedMS is how much of WastedMS may be pauses of our own, as under a small CPU limit.
	PausedMS float64 `json:"paused_ms,omitempty"`
	// LostInSteps counts the replies lost during those lookups, where the server did answer another query for the name.
	LostInSteps int         `json:"lost_in_steps,omitempty"`
	Samples     []DNSSample `json:"samples,omitempty"`
	// Redirected is true when a query for a remote server went to a DNS proxy in the pod.
	Redirected bool `json:"redirected,omitempty"`
	// Done is true when nothing more is to be sent or awaited.
	Done bool `json:"done"`
}

// DNSStep is one absolute name of the search path.
type DNSStep struct {
	Name    string     `json:"name"`
	Outcome DNSOutcome `json:"outcome"`
	Queries []DNSQuery `json:"queries,omitempty"`
}

// DNSQuery is one question, sent once.
type DNSQuery struct {
	Type    string     `json:"type"` // A or AAAA
	Server  string     `json:"server"`
	TCP     bool       `json:"tcp,omitempty"`
	Resend  bool       `json:"resend,omitempty"` // our early repeat, which the C library would not send
	StartMS float64    `json:"start_ms"`         // since the lookup began
	TookMS  float64    `json:"took_ms"`
	Outcome DNSOutcome `json:"outcome"`
	Error   string     `json:"error,omitempty"`
}

// DNSSample is the repeated lookups of one absolute name at one server, in one mode.
// Nothing in it is resent. A lookup counts once its outcome is known. Times leave out our own pauses.
type DNSSample struct {
	Server string  `json:"server"`
	Mode   DNSMode `json:"mode"`
	// Standby is true for a server that is asked only when an earlier one fails. It gets a small sample.
	Standby bool `json:"standby,omitempty"`
	// Capped is true when the sample was kept small because the server has a public address.
	Capped bool `json:"capped,omitempty"`

	Lookups     int `json:"lookups"`
	Stalled     int `json:"stalled"`               // lookups that lost a reply
	Slow        int `json:"slow,omitempty"`        // lookups with a reply that took 1 s or more
	Unreachable int `json:"unreachable,omitempty"` // lookups that the network turned away
	NoAddress   int `json:"no_address,omitempty"`  // lookups that gave NXDOMAIN or NODATA
	// Unfinished lookups are in no other count: we could not send them, or the run ended first.
	Unfinished int `json:"unfinished,omitempty"`

	Replies     int        `json:"replies"`
	AAAAReplies int        `json:"aaaa_replies"`
	Lost        int        `json:"lost"`
	AAAALost    int        `json:"aaaa_lost,omitempty"`
	Failed      int        `json:"failed,omitempty"` // replies with an error code
	Failure     DNSOutcome `json:"failure,omitempty"`
	MedianMS    float64    `json:"median_ms"` // of the first 1,000 replies
	MaxMS       float64    `json:"max_ms"`
}
