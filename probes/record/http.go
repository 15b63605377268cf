package record

import "time"

// HTTP is the replay of the pod's httpGet, tcpSocket and grpc probes, and the requests to the URLs given.
type HTTP struct {
	Done      bool           `json:"done"`
	Endpoints []HTTPEndpoint `json:"endpoints,omitempty"`
	// Pod and Namespace are those of the pod's file.
	Pod       string `json:"pod,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// HTTPEndpoint is one probe or URL.
type HTTPEndpoint struct {
	// Name is the URL as typed, or CONTAINER/KIND for a probe. URL is what was asked for, with the
	// scheme tcp for a tcpSocket probe, and as grpc://ADDRESS/SERVICE for a grpc probe. Both are masked.
	Name string `json:"name"`
	URL  string `json:"url,omitempty"`
	Done bool   `json:"done"`

	// These come from the pod's spec, and are empty for a URL.
	Container        string `json:"container,omitempty"`
	Kind             string `json:"kind,omitempty"` // liveness, readiness or startup
	PeriodS          int    `json:"period_s,omitempty"`
	FailureThreshold int    `json:"failure_threshold,omitempty"`
	// Started is set for a startup probe that has already passed.
	Started bool `json:"started,omitempty"`
	// GraceS is how much longer the container may take to start before this probe counts against it.
	GraceS int `json:"grace_s,omitempty"`

	// TimeoutMS is the probe's or the user's. Requests wait longer, to show how late an answer is.
	TimeoutMS float64 `json:"timeout_ms"`
	// TimeoutAssumed is set if nobody gave a URL a timeout, and it is the default.
	TimeoutAssumed bool `json:"timeout_assumed,omitempty"`

	NotSent       NotSent `json:"not_sent,omitempty"`
	NotSentDetail string  `json:"not_sent_detail,omitempty"`

	Attempts []HTTPAttempt `json:"attempts,omitempty"`
	// OmittedPassed and OmittedFailed count the requests of a long run that Attempts leaves out.
	OmittedPassed int `json:"omitted_passed,omitempty"`
	OmittedFailed int `json:"omitted_failed,omitempty"`
	// Asked is the count that the user gave, or 0. Capped is set if a safety cap limited the requests.
	Asked  int  `json:"asked,omitempty"`
	Capped bool `json:"capped,omitempty"`
	// Certificates are the distinct certificates that a URL's servers presented. A kubelet probe has none.
	Certificates []HTTPCertificate `json:"certificates,omitempty"`
	// Body is that of the first answer with a status from 400: masked, escaped line by line, and bounded.
	Body    []string `json:"body,omitempty"`
	BodyCut bool     `json:"body_cut,omitempty"`
	// Local is set if the address is this host's own. Listening then has the addresses that listen
	// on the port or, if none does, on any port.
	Local     bool      `json:"local,omitempty"`
	Listening []string  `json:"listening,omitempty"`
	Path      *HTTPPath `json:"path,omitempty"`
}

// HTTPCertificate is a server's own certificate.
type HTTPCertificate struct {
	NotBefore time.Time `json:"not_before"`
	NotAfter  time.Time `json:"not_after"`
	// Names are the first few names and addresses that it is for.
	Names []string `json:"names,omitempty"`
	// CoversHost tells whether it is valid for the URL's host.
	CoversHost bool `json:"covers_host"`
	// Untrusted is set if its chain leads to no root of the app's image. The app may have a trust store of its own.
	Untrusted bool `json:"untrusted,omitempty"`
	// Issuers are the certificates above it that the server sent and a client goes through, the nearest first.
	Issuers []HTTPIssuer `json:"issuers,omitempty"`
}

// HTTPIssuer is an intermediate or a root in a server's chain.
type HTTPIssuer struct {
	Name      string    `json:"name"`
	NotBefore time.Time `json:"not_before"`
	NotAfter  time.Time `json:"not_after"`
	// MayBeUnused is set for one that may be a root, of which a client may trust a newer copy.
	MayBeUnused bool `json:"may_be_unused,omitempty"`
}

// NotSent is the reason why a probe was not replayed.
type NotSent string

// The reasons.
const (
	NotSentOtherPod     NotSent = "other-pod"     // podtriage does not run in the pod of the file
	NotSentOtherHost    NotSent = "other-host"    // the probe's host field leads out of the pod
	NotSentNodeLoopback NotSent = "node-loopback" // its host field is the node's loopback
	NotSentInvalid      NotSent = "invalid"       // the kubelet can make no request of it either
)

// HTTPAttempt is one request on a new connection. The phases are those of its first exchange;
// HeadersMS and TotalMS include redirects.
type HTTPAttempt struct {
	Address    string `json:"address,omitempty"`
	StatusCode int    `json:"status_code,omitempty"`
	Redirects  int    `json:"redirects,omitempty"`
	Location   string `json:"location,omitempty"` // of a redirect to another host, which is not followed
	// Health is a gRPC server's answer. Any but SERVING is an Error too.
	Health string `json:"health,omitempty"`

	Error string `json:"error,omitempty"`
	// FailedIn is dns, connect, tls, first-byte, headers or body.
	FailedIn string `json:"failed_in,omitempty"`
	TimedOut bool   `json:"timed_out,omitempty"`
	Refused  bool   `json:"refused,omitempty"`
	// Inconclusive is set if the failure was podtriage's own: it ran out of file descriptors, the run ended before the
	// timeout, or its process was paused.
	Inconclusive bool `json:"inconclusive,omitempty"`

	DNSMS       float64 `json:"dns_ms,omitempty"`
	ConnectMS   float64 `json:"connect_ms,omitempty"`
	TLSMS       float64 `json:"tls_ms,omitempty"`
	FirstByteMS float64 `json:"first_byte_ms,omitempty"` // from the end of the handshakes
	HeadersMS   float64 `json:"headers_ms,omitempty"`
	TotalMS     float64 `json:"total_ms"`
	// PausedMS is how long podtriage itself was held up meanwhile. Any of the times may include it.
	PausedMS float64 `json:"paused_ms,omitempty"`
}

// HTTPPath is the result of the MTU test: which sizes of IP packet pass to and from a URL's server.
type HTTPPath struct {
	MTUBytes     int  `json:"mtu_bytes"` // as the kernel believes
	SentFull     bool `json:"sent_full"`
	ReceivedFull bool `json:"received_full"`
	// SmallStalled is set if requests stalled with small packets too.
	SmallStalled bool `json:"small_stalled,omitempty"`
	// PassesBytes and StallsBytes are set for an MTU black hole, where full-size packets stalled repeatedly and small
	// ones passed. They are the largest size that passed, and the smallest that stalled.
	PassesBytes int  `json:"passes_bytes,omitempty"`
	StallsBytes int  `json:"stalls_bytes,omitempty"`
	Outbound    bool `json:"outbound,omitempty"` // the packets that stalled were ours
}
