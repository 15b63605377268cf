package waits

import (
	"net/netip"
	"time"

	"podtriage/probes/internal/app/ledger"
)

const (
	// maxBooked bounds the listeners, the peers and the resolvers that are told apart in the books.
	maxBooked = 128
	// A poll that is sent again at once waits for at least shortestPoll.
	shortestPoll = 950 * time.Millisecond
)

// books times the pod's requests and calls, and keeps them by slice for record.Slices.
type books struct {
	ledger.Ledger[key]
	slow time.Duration
	// slice is the latest one.
	slice span

	listeners map[string]*listenerBook
	peers     map[netip.AddrPort]*peerBook
	resolvers map[netip.AddrPort]*account
	refusers  map[netip.Addr]*account
	threads   *account
	// longestRequest is the longest that ended, without long polls.
	longestRequest time.Duration
}

// An account is one listener, peer or resolver in the ledger. Its address in memory is its identity,
// for which it needs a size.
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
	nagleStalls
	sightings
	splitAnswers
	timedAnswers
	answered
	answeredSlowly
	answeredPolls
	givenUp
	unanswered
	// seconds is added to one of the five before it, for the column with their time.
	seconds column = 100
)

type listenerBook struct {
	account
	unix, foreign bool
	typical       average
}

type peerBook struct {
	account
	local   bool
	rtt     time.Duration
	typical average
}

func newBooks(slow time.Duration) *books {
	return &books{
		slow: slow, threads: new(account), listeners: map[string]*listenerBook{}, peers: map[netip.AddrPort]*peerBook{},
		resolvers: map[netip.AddrPort]*account{}, refusers: map[netip.Addr]*account{},
	}
}

// bookOf finds or adds an entry. When the table is full, all further ones share that of the zero key.
func bookOf[Key comparable, Book any](table map[Key]*Book, of Key) *Book {
	if table[of] == nil && len(table) >= maxBooked {
		of = *new(Key)
	}
	if table[of] == nil {
		table[of] = new(Book)
	}
	return table[of]
}

func (b *books) advance(now time.Time) {
	b.slice = span{b.slice.to, now}
	b.Advance(now)
}

// sighted books a state that a sample shows, for the whole of the slice.
func (b *books) sighted(a *account, c column, weight float64) {
	b.Book(key{a, c}, b.slice.from, b.slice.to, weight)
}

// spread books an amount of time evenly over a span.
func (b *books) spread(a *account, c column, over span, total time.Duration, weight float64) {
	if over.length() > 0 {
		b.Book(key{a, c}, over.from, over.to, weight*total.Seconds()/over.length().Seconds())
	}
}

func (b *books) addLatency(a *account, c column, count float64, total time.Duration, weight float64) {
	b.Count(key{a, c}, count*weight)
	b.Count(key{a, c + seconds}, total.Seconds()*weight)
}

// sample is how many connections one stands for, and over which time if that is not its own.
type sample struct {
	weight float64
	over   span
}

func (b *books) addSpan(a *account, c column, s span, of sample) {
	if of.over != (span{}) {
		b.spread(a, c, of.over, s.length(), of.weight)
		return
	}
	b.Book(key{a, c}, s.from, s.to, of.weight)
}
