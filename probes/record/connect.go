package record

import "time"

// Connect is the record of the connect sensor.
type Connect struct {
	StartedAt time.Time `json:"started_at"`
	// ScheduleMS lists when this kernel sends an unanswered SYN again, counted
	// from the first one.
	ScheduleMS []float64 `json:"retransmit_schedule_ms,omitempty"`
	TimeoutMS  float64   `json:"timeout_ms"`
	// HalfOpen says that connections were reset before the server's program saw them.
	HalfOpen bool `json:"half_open"`
	// Pauses counts the times that podtriage's own process was paused, as by CPU throttling. They are left out of every
	// duration below.
	Pauses         int             `json:"pauses,omitempty"`
	LongestPauseMS float64         `json:"longest_pause_ms,omitempty"`
	Targets        []ConnectTarget `json:"targets,omitempty"`
}

// A ConnectRole says why a target is connected to.
type ConnectRole string

// The roles of a [ConnectTarget].
const (
	ConnectNamed      ConnectRole = "target"      // the user named it
	ConnectControl    ConnectRole = "control"     // the API Service, to compare with
	ConnectClosedPort ConnectRole = "closed-port" // another port on a named target's host
)

// A ConnectScope says where an address lies.
type ConnectScope string

// The scopes of a [ConnectTarget].
const (
	ConnectLocal   ConnectScope = "local" // in our own network namespace
	ConnectPrivate ConnectScope = "private"
	ConnectPublic  ConnectScope = "public"
)

// A ConnectCap is a safety limit on the attempts to a target.
type ConnectCap string

// The safety caps.
const (
	ConnectCapPublic ConnectCap = "public-address"
	ConnectCapMySQL  ConnectCap = "mysql-port"
)

// A ConnectOutcome is how one attempt ended.
type ConnectOutcome string

// The first four outcomes completed the handshake.
const (
	ConnectClean       ConnectOutcome = "clean"
	ConnectSYNLost     ConnectOutcome = "syn-lost"
	ConnectSYNACKLost  ConnectOutcome = "syn-ack-lost"
	ConnectStalled     ConnectOutcome = "stalled" // slow with no retransmit
	ConnectRefused     ConnectOutcome = "refused"
	ConnectTimedOut    ConnectOutcome = "timed-out"
	ConnectUnreachable ConnectOutcome = "unreachable"
	ConnectNoPorts     ConnectOutcome = "no-ports" // out of local ports
)

// ConnectTarget holds the connects to one address. Its counts are exact and
// cover the finished attempts; its samples are bounded.
type ConnectTarget struct {
	Target  string       `json:"target"` // as typed, with secrets masked
	Role    ConnectRole  `json:"role"`
	Address string       `json:"address,omitempty"` // empty until the name is resolved
	Scope   ConnectScope `json:"scope,omitempty"`
	// Service is the name that the Service links give the address.
	Service string `json:"service,omitempty"`
	// ListensHere is set if a socket in our own network namespace listens on the same port.
	ListensHere bool `json:"listens_here,omitempty"`

	// Planned is the number of attempts to make, or 0 to go on until stopped.
	Planned  int        `json:"planned"`
	RatePerS float64    `json:"rate_per_s"`    // 0 is unpaced
	Cap      ConnectCap `json:"cap,omitempty"` // what limits Planned, if anything
	// InFlight attempts were sent and have no outcome yet.
	InFlight int  `json:"in_flight,omitempty"`
	Done     bool `json:"done"`
	// GaveUp says that every attempt failed, so sending was stopped early.
	GaveUp bool `json:"gave_up,omitempty"`
	// Abandoned attempts were sent, and closed with no outcome, as on giving up.
	Abandoned int `json:"abandoned,omitempty"`
	// Error is why we could not start or go on.
	Error string `json:"error,omitempty"`

	// Attempts is the sum of the eight outcomes.
	Attempts    int `json:"attempts"`
	Clean       int `json:"clean"`
	SYNLost     int `json:"syn_lost,omitempty"`
	SYNACKLost  int `json:"syn_ack_lost,omitempty"`
	Stalled     int `json:"stalled,omitempty"`
	Refused     int `json:"refused,omitempty"`
	TimedOut    int `json:"timed_out,omitempty"`
	Unreachable int `json:"unreachable,omitempty"`
	NoPorts     int `json:"no_ports,omitempty"`
	// UnreachableCause is the kernel's error for the latest unreachable attempt.
	UnreachableCause string `json:"unreachable_cause,omitempty"`

	Loss ConnectLoss `json:"loss,omitzero"`
	// FirstTrouble is the number, from 1, of the first attempt that was not clean. TroubleRuns counts the groups of
	// consecutive such attempts.
	FirstTrouble int `json:"first_trouble,omitempty"`
	TroubleRuns  int `json:"trouble_runs,omitempty"`

	// AnsweredBy is the local socket that accepted the first connect to a remote address, as a mesh's proxy does.
	// AnswererError says why we could not look for one.
	AnsweredBy    string `json:"answered_by,omitempty"`
	AnswererError string `json:"answerer_error,omitempty"`

	// OtherAddresses are the name's further addresses. Each gets a few connects, which are in no other count.
	OtherAddresses []ConnectAddress `json:"other_addresses,omitempty"`

	// The percentiles and the histogram cover the completed handshakes.
	P50MS     float64       `json:"p50_ms"`
	P90MS     float64       `json:"p90_ms"`
	P99MS     float64       `json:"p99_ms"`
	MaxMS     float64       `json:"max_ms"`
	Histogram []ConnectBand `json:"histogram,omitempty"`

	// Recent holds the latest attempts and Slow the latest of those that took
	// half a second or timed out, both in the order in which they ended.
	Recent []ConnectSample `json:"recent,omitempty"`
	Slow   []SlowConnect   `json:"slow,omitempty"`
}

// Connected counts the completed handshakes.
func (t *ConnectTarget) Connected() int { return t.Clean + t.Retransmitted() + t.Stalled }

// Retransmitted counts the handshakes that completed only after waiting for a retransmit.
func (t *ConnectTarget) Retransmitted() int { return t.SYNLost + t.SYNACKLost }

// Failed counts the attempts that did not connect.
func (t *ConnectTarget) Failed() int { return t.Attempts - t.Connected() }

// A ConnectAddress says whether one more address of a name answers at all.
type ConnectAddress struct {
	Address   string `json:"address"`
	Attempts  int    `json:"attempts"`
	Connected int    `json:"connected"`
	TimedOut  int    `json:"timed_out,omitempty"`
	Done      bool   `json:"done"`
}

// ConnectLoss details the retransmits of one target.
type ConnectLoss struct {
	// SYNs and SYNACKs count the packets lost by handshakes that then completed.
	SYNs    int `json:"syns,omitempty"`
	SYNACKs int `json:"syn_acks,omitempty"`
	// Gaps[i] counts the handshakes that waited for the retransmit at Connect.ScheduleMS[i].
	Gaps []int `json:"gaps,omitempty"`
	// NoDirection counts the handshakes that lacked the TCP timestamps to tell which packet was lost. They count as lost SYNs.
	NoDirection int `json:"no_direction,omitempty"`
	// RefusedLate counts the refusals that came only after a retransmit.
	RefusedLate int `json:"refused_late,omitempty"`
	// Rejected counts the refusals that were an ICMP error, which comes from a firewall. A host with no listener sends a reset.
	Rejected int `json:"rejected,omitempty"`
	// Quick counts retransmits that came with no wait. They are no loss.
	Quick int `json:"quick,omitempty"`
	// ByTiming counts the handshakes that were judged without TCP_INFO.
	ByTiming int `json:"by_timing,omitempty"`
}

// A ConnectBand counts the handshakes that took from FromMS up to ToMS.
type ConnectBand struct {
	FromMS float64 `json:"from_ms"`
	ToMS   float64 `json:"to_ms"`
	Count  int     `json:"count"`
}

// A ConnectSample is one attempt.
type ConnectSample struct {
	AtMS       float64        `json:"at_ms"` // when it was sent, after Connect.StartedAt
	DurationMS float64        `json:"duration_ms"`
	Outcome    ConnectOutcome `json:"outcome"`
}

// A SlowConnect is one slow attempt.
type SlowConnect struct {
	// Seq numbers the target's slow connects from 1, including those that are no longer kept.
	Seq         int            `json:"seq"`
	Attempt     int            `json:"attempt"` // its place in sending order, from 1
	At          time.Time      `json:"at"`      // when it was sent
	DurationMS  float64        `json:"duration_ms"`
	Outcome     ConnectOutcome `json:"outcome"`
	Retransmits int            `json:"retransmits,omitempty"`
}
