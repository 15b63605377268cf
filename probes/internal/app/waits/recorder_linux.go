package waits

import (
	"net/netip"
	"time"

	"podtriage/probes/internal/app/ledger"
)

const (
	// maxAccounts bounds how many listeners, peers and resolvers are recorded separately.
	maxAccounts = 128
	// shortestPoll is the least time that a long poll is taken to wait before its client renews it.
	shortestPoll = 950 * time.Millisecond
)

// recorder keeps the time of the pod's requests and upstream calls by time slice, for record.Slices.
type recorder struct {
	ledger.Ledger[key]
	slow time.Duration
	// slice is the latest one.
	slice span

	listeners map[string]*listenerAccount
	peers     map[netip.AddrPort]*peerAccount
	resolvers map[netip.AddrPort]*account
	refusers  map[netip.Addr]*account
	threads   *account
	sequence  sequence
	// waitAges has the ages of the requests and calls that wait in this listing.
	waitAges map[*account][]time.Duration
	// longestRequest is the longest that ended, without long polls.
	longestRequest time.Duration
}

// An account identifies one listener, peer or resolver in the ledger, by its pointer. It has a byte because pointers to
// empty structs may be equal.
type account struct{ _ byte }

type key struct {
	*account
	column
}

// column is a field of record.Slices. A field of type Latencies takes two: see addLatency.
type column int

const (
	quick column = iota
	slow
	polls
	long
	unconfirmed
	queued
	sending
	calls
	standing
	retransmitting
	blocked
	connecting
	handshakes
	lookups
	running
	waitingForCPU
	inDisk
	inPipeWrite
	onFileLock
	sleeping
	connections
	resets
	dropped
	received
	nagleStalls
	waitSamples
	starts
	overlaps
	splitAnswers
	timedAnswers
	answersAfterCalls
	answered
	answeredSlowly
	answeredPolls
	givenUp
	leftUnconfirmed
	unanswered
	// A latency column (answered to unanswered) holds a count. Its total time is in that column + seconds.
	seconds column = 100
)

type listenerAccount struct {
	account
	unix, foreign bool
	typical       average
}

type peerAccount struct {
	account
	local   bool
	rtt     time.Duration
	typical average
}

func newRecorder(slow time.Duration) *recorder {
	return &recorder{
		slow: slow, threads: new(account), listeners: map[string]*listenerAccount{}, peers: map[netip.AddrPort]*peerAccount{},
		resolvers: map[netip.AddrPort]*account{}, refusers: map[netip.Addr]*account{},
		waitAges: map[*account][]time.Duration{},
	}
}

// accountFor finds or adds an account. Once the table is full, all new keys share the account of the zero key.
func accountFor[Key comparable, Account any](table map[Key]*Account, of Key) *Account {
	if table[of] == nil && len(table) >= maxAccounts {
		of = *new(Key)
	}
	if table[of] == nil {
		table[of] = new(Account)
	}
	return table[of]
}

func (rec *recorder) advance(now time.Time) {
	rec.slice = span{rec.slice.to, now}
	rec.Advance(now)
}

// addState records a state that a sample shows, for the whole of the slice.
func (rec *recorder) addState(a *account, c column, weight float64) {
	rec.AddInterval(key{a, c}, rec.slice.from, rec.slice.to, weight)
}

// spread records an amount of time evenly over a span.
func (rec *recorder) spread(a *account, c column, over span, total time.Duration, weight float64) {
	if over.length() > 0 {
		rec.AddInterval(key{a, c}, over.from, over.to, weight*total.Seconds()/over.length().Seconds())
	}
}

func (rec *recorder) addLatency(a *account, c column, count float64, total time.Duration, weight float64) {
	rec.Count(key{a, c}, count*weight)
	rec.Count(key{a, c + seconds}, total.Seconds()*weight)
}

// sample scales a measurement. weight is how many connections it stands for. If over is set, its time is spread over that
// span.
type sample struct {
	weight float64
	over   span
}

func (rec *recorder) addSpan(a *account, c column, s span, of sample) {
	if of.over != (span{}) {
		rec.spread(a, c, of.over, s.length(), of.weight)
		return
	}
	rec.AddInterval(key{a, c}, s.from, s.to, of.weight)
}
