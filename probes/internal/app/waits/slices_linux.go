package waits

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/app/threads"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// A request that is still open counts as an ordinary one up to overrun times the longest that ended.
const overrun = 1.25

// PeerFacts gives a peer's Service, and whether another container holds the connections to it.
type PeerFacts func(netip.AddrPort) (service string, foreign bool)

// AddThreads books what the container's threads did.
func (t *Tracker) AddThreads(spans []threads.Span) {
	for _, span := range spans {
		t.books.addThreads(span)
	}
}

func (b *books) addThreads(span threads.Span) {
	mean := span.Mean
	book := func(c column, count float64) {
		if count > 0 {
			b.Book(key{b.threads, c}, span.From, span.To, count)
		}
	}
	book(running, mean.Running)
	book(waitingForCPU, mean.WaitingForCPU)
	book(inDisk, mean.InDisk)
	book(inPipeWrite, mean.InPipeWrite)
	book(onFileLock, mean.OnFileLock)
	book(sleeping, mean.Sleeping)
}

// AddConnecting books a connect of the app's that has waited for a lost SYN since this time.
func (t *Tracker) AddConnecting(peer netip.AddrPort, since time.Time) {
	t.books.Book(key{&bookOf(t.books.peers, peer).account, connecting}, since, t.now, 1)
}

// Slices gives the slices that end after a time, or nil if there is none. The Tracker never changes it.
// pending is the threads' time that AddThreads has not been given yet.
func (t *Tracker) Slices(since time.Time, facts PeerFacts, pending []threads.Span) *record.Slices {
	b := *t.books
	b.Ledger = *b.Since(since)
	b.resolvers = maps.Clone(b.resolvers)
	if b.Slices() == 0 {
		return nil
	}
	t.bookOpen(&b)
	for _, span := range pending {
		b.addThreads(span)
	}
	a := &record.Slices{SlowMS: run.Millis(b.slow), SliceMS: b.LengthsMS(), Threads: b.recordThreads()}
	requestTime := func(l *listenerBook) float64 { return b.total(&l.account, quick, slow, polls, long, queued, answered) }
	for _, address := range busiest(b.listeners, cmp.Compare, requestTime) {
		a.Listeners = append(a.Listeners, b.recordListener(address))
	}
	callTime := func(p *peerBook) float64 {
		return b.total(&p.account, calls, long, standing, blocked, connecting, retransmitting, resets) + min(b.total(&p.account, answered), 1e-3)
	}
	for _, address := range busiest(b.peers, netip.AddrPort.Compare, callTime) {
		peer := b.recordPeer(b.peers[address])
		peer.Address = addressOrEmpty(address)
		peer.Service, peer.Foreign = facts(address)
		a.Peers = append(a.Peers, peer)
	}
	for _, address := range busiest(b.resolvers, netip.AddrPort.Compare, func(r *account) float64 { return b.total(r, lookups) }) {
		a.Resolvers = append(a.Resolvers, record.ResolverSlices{Address: addressOrEmpty(address), Lookups: b.means(b.resolvers[address], lookups)})
	}
	for _, host := range busiest(b.refusers, netip.Addr.Compare, func(r *account) float64 { return b.total(r, resets) }) {
		if host.IsValid() {
			a.RefusedBy = append(a.RefusedBy, host.String())
		}
	}
	return a
}

// bookOpen adds the requests, calls and lookups that have not ended to a copy of the books.
func (t *Tracker) bookOpen(b *books) {
	longest := min(max(time.Duration(overrun*float64(b.longestRequest)), 2*b.slow), method.LongPoll)
	for _, c := range t.inbound.connections {
		l := b.listeners[c.listener]
		if l == nil || !t.isOpenWait(c) || c.leg == atProxy {
			continue
		}
		request, of := span{c.askedAt, t.now}, sample{weight: float64(t.inbound.weight())}
		switch {
		case request.length() >= longest:
			b.addSpan(&l.account, long, request, of)
			if !c.abandoned {
				b.addLatency(&l.account, unanswered, 1, request.length(), of.weight)
			}
		case request.length() >= b.slow:
			b.addSpan(&l.account, slow, request, of)
		default:
			b.addSpan(&l.account, quick, request, of)
		}
	}
	for _, c := range t.outbound.connections {
		if p := b.peers[b.peerKey(c.socket.Remote)]; p != nil && t.isOpenWait(c) && c.leg != pastProxy {
			call := span{c.askedAt, t.now}
			b.addSpan(&p.account, c.columnOfCall(call, longest), call, sample{weight: float64(t.outbound.weight())})
		}
	}
	t.lookups.bookOpen(b)
}

// peerKey is the zero address for a peer that was one too many for an entry of its own.
func (b *books) peerKey(peer netip.AddrPort) netip.AddrPort {
	if b.peers[peer] == nil {
		return netip.AddrPort{}
	}
	return peer
}

func (t *Tracker) isOpenWait(c *connection) bool {
	return c.counted && c.round == t.round && c.waiting() && !c.oneWay()
}

// busiest leaves out the entries with nothing booked.
func busiest[Key comparable, Book any](table map[Key]*Book, order func(a, b Key) int, amount func(*Book) float64) []Key {
	booked := maps.Clone(table)
	maps.DeleteFunc(booked, func(_ Key, book *Book) bool { return amount(book) == 0 })
	return slices.Clone(worstFirst(booked, order, amount))
}

func addressOrEmpty(address netip.AddrPort) string {
	if address.Port() == 0 {
		return ""
	}
	return address.String()
}

func (b *books) total(a *account, columns ...column) (sum float64) {
	for _, c := range columns {
		sum += b.Sum(key{a, c})
	}
	return sum
}

func (b *books) means(a *account, c column) record.Series { return b.Means(key{a, c}) }

func (b *books) latencies(a *account, c column) record.Latencies {
	return record.Latencies{Count: math.Round(b.total(a, c)), TotalMS: math.Round(1000 * b.total(a, c+seconds))}
}

func (b *books) recordListener(address string) record.ListenerSlices {
	l := b.listeners[address]
	a := &l.account
	return record.ListenerSlices{
		Address: address, Unix: l.unix, Foreign: l.foreign,
		Quick: b.means(a, quick), Slow: b.means(a, slow), Polls: b.means(a, polls), Long: b.means(a, long),
		Queued: b.means(a, queued), Sending: b.means(a, sending),
		Answered: b.latencies(a, answered), AnsweredSlowly: b.latencies(a, answeredSlowly), AnsweredPolls: b.latencies(a, answeredPolls),
		GivenUp: b.latencies(a, givenUp), Unanswered: b.latencies(a, unanswered),
		NagleStalls: int(b.total(a, nagleStalls)), Sightings: int(b.total(a, sightings)),
	}
}

func (b *books) recordPeer(p *peerBook) record.PeerSlices {
	a := &p.account
	return record.PeerSlices{
		Local: p.local, RTTMS: run.Millis(p.rtt),
		Calls: b.means(a, calls), Long: b.means(a, long), Standing: b.means(a, standing),
		Retransmitting: b.means(a, retransmitting), Blocked: b.means(a, blocked),
		Connecting: b.means(a, connecting), Handshakes: b.means(a, handshakes),
		Answered: b.latencies(a, answered), AnsweredSlowly: b.latencies(a, answeredSlowly), GivenUp: b.latencies(a, givenUp),
		Connections: math.Round(b.total(a, connections)), Resets: math.Round(b.total(a, resets)),
		NagleStalls: int(b.total(a, nagleStalls)), Sightings: int(b.total(a, sightings)),
		SplitAnswers: int(b.total(a, splitAnswers)), TimedAnswers: int(b.total(a, timedAnswers)),
	}
}

func (b *books) recordThreads() record.ThreadSlices {
	a := b.threads
	return record.ThreadSlices{
		Running: b.means(a, running), WaitingForCPU: b.means(a, waitingForCPU), InDisk: b.means(a, inDisk),
		InPipeWrite: b.means(a, inPipeWrite), OnFileLock: b.means(a, onFileLock), Sleeping: b.means(a, sleeping),
	}
}
