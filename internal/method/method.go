// Package method holds the numbers that a sensor measures by and that a check's documentation states.
package method

import "time"

// Connects.
const (
	// SlowConnect is longer than a round trip to the far side of the world, and well short of the first retransmit.
	SlowConnect = 500 * time.Millisecond
	// GiveUpAfter is how many failures, with no success, end a sample. A Service with two of three endpoints dead
	// starts that badly once in 3,000 runs.
	GiveUpAfter = 20
	// MaxAddresses is how many of a name's addresses are tried.
	MaxAddresses = 8
	// OtherAddressConnects is the connects to each further address of a name. That tells a dead address from a lost
	// packet, as each connect sends its SYN several times.
	OtherAddressConnects = 3
)

// DNS.
const (
	// LongestDNSWait is the C library's default timeout. A later reply counts as lost, whatever resolv.conf says.
	LongestDNSWait = 5 * time.Second
	// SlowDNSReply is a kubelet probe's whole default timeout.
	SlowDNSReply = time.Second
	// SearchWalks is how often a slow search path is walked. The fastest walk counts, so that a pause of ours or a cold
	// cache is not taken for the path's cost.
	SearchWalks = 3
)

// Process starts.
const (
	// StartRounds is enough for a steady median.
	StartRounds = 9
	// QuickStartRounds is for a default run under a small environment, which cannot be what makes a start slow.
	QuickStartRounds = 3
	// A start that takes more CPU than SingleStartAbove is not repeated. It is far above the noise, and would only
	// burden the pod.
	SingleStartAbove = 200 * time.Millisecond
	// StartsCPU is the most of the pod's CPU that the whole exec command may use.
	StartsCPU = 2 * time.Second
)

// HTTPAttempts is the kubelet's default failure threshold.
const HTTPAttempts = 3

// MTUStalls is how often full-size packets must stall, with small ones passing in between. A server that is slow at
// random rarely alternates like that.
const MTUStalls = 3

// RunsForPeriod is the fewest runs of an exec probe that show a period: any two have an interval.
const RunsForPeriod = 3

// SettleTime is how long a state of the app must last before it counts. It is longer than a round trip to the far side
// of the world, or than a parent takes to reap a child.
const SettleTime = 400 * time.Millisecond

// The app's requests.
const (
	// DefaultSlow is the latency from which requests are a finding, unless --slow says otherwise.
	DefaultSlow = 250 * time.Millisecond
	// SlowCall tells a peer that is slow from one that is only called often.
	SlowCall = 100 * time.Millisecond
	// AnswerAfterCall is the time in which an answer follows the upstream call that it waited for.
	AnswerAfterCall = 25 * time.Millisecond
	// QueueDelay is longer than a healthy server leaves a request unread, even on a busy node.
	QueueDelay = 100 * time.Millisecond
	// SlowRequest is a wait that a user notices, and that is seen by at least two samples.
	SlowRequest = 500 * time.Millisecond
	// LongPoll is longer than most clients wait for an ordinary answer. Long polls commonly last 20 s or more.
	LongPoll = 15 * time.Second
	// Patience is just under the shortest common timeout, the 1 s of a kubelet probe. A client
	// that hangs up sooner has changed its mind, or only closed its sending side.
	Patience = 900 * time.Millisecond
	// StuckRetransmits in a row, with no acknowledgement, take about 1.5 s and are not chance.
	StuckRetransmits = 3
	// StalledLookup is just under the shortest timeout that a resolver can be given.
	StalledLookup = 800 * time.Millisecond
)

// OrdinaryProbePeriod is the kubelet's default, and the longest that a default run waits for an exec probe.
const OrdinaryProbePeriod = 10 * time.Second

// LowRoom is the free share of a volume below which we look at what the app writes there.
const LowRoom = 0.1
