package waits

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"podtriage/probes/internal/app/threads"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// PeerFacts gives a peer's Service, and whether another container holds the connections to it.
type PeerFacts func(netip.AddrPort) (service string, foreign bool)

// AddThreads records what the container's threads did.
func (t *Tracker) AddThreads(spans []threads.Span) {
	for _, span := range spans {
		t.recorder.addThreads(span)
	}
}

func (rec *recorder) addThreads(span threads.Span) {
	mean := span.Mean
	add := func(c column, count float64) {
		if count > 0 {
			rec.AddInterval(key{rec.threads, c}, span.From, span.To, count)
		}
	}
	add(running, mean.Running)
	add(waitingForCPU, mean.WaitingForCPU)
	add(inDisk, mean.InDisk)
	add(inPipeWrite, mean.InPipeWrite)
	add(onFileLock, mean.OnFileLock)
	add(sleeping, mean.Sleeping)
}

// AddConnecting records a connect of the app's that has waited for a lost SYN since this time.
func (t *Tracker) AddConnecting(peer netip.AddrPort, since time.Time) {
	t.recorder.AddInterval(key{&accountFor(t.recorder.peers, peer).account, connecting}, since, t.now, 1)
}

// Slices gives the slices that end after a time, or nil if there is none. The Tracker never changes it.
// pending is the threads' time that AddThreads has not been given yet.
func (t *Tracker) Slices(since time.Time, facts PeerFacts, pending []threads.Span) *record.Slices {
	rec := *t.recorder
	rec.Ledger = *rec.Since(since)
	rec.resolvers = maps.Clone(rec.resolvers)
	if rec.Slices() == 0 {
		return nil
	}
	t.recordOpen(&rec)
	for _, span := range pending {
		rec.addThreads(span)
	}
	a := &record.Slices{SlowMS: run.Millis(rec.slow), SliceMS: rec.LengthsMS(), Threads: rec.threadSlices()}
	requestTime := func(l *listenerAccount) float64 {
		return rec.total(&l.account, quick, slow, polls, long, queued, answered, dropped) + min(rec.total(&l.account, received), 1e-3)
	}
	for _, address := range busiest(rec.listeners, cmp.Compare, requestTime) {
		a.Listeners = append(a.Listeners, rec.listenerSlices(address))
	}
	callTime := func(p *peerAccount) float64 {
		return rec.total(&p.account, calls, long, standing, blocked, unconfirmed, connecting, retransmitting, resets) +
			min(rec.total(&p.account, answered), 1e-3)
	}
	for _, address := range busiest(rec.peers, netip.AddrPort.Compare, callTime) {
		peer := rec.peerSlices(rec.peers[address])
		peer.Address = addressOrEmpty(address)
		peer.Service, peer.Foreign = facts(address)
		a.Peers = append(a.Peers, peer)
	}
	for _, address := range busiest(rec.resolvers, netip.AddrPort.Compare, func(r *account) float64 { return rec.total(r, lookups) }) {
		a.Resolvers = append(a.Resolvers, record.ResolverSlices{
			Address: addressOrEmpty(address), Lookups: rec.means(rec.resolvers[address], lookups),
		})
	}
	for _, host := range busiest(rec.refusers, netip.Addr.Compare, func(r *account) float64 { return rec.total(r, resets) }) {
		if host.IsValid() {
			a.RefusedBy = append(a.RefusedBy, host.String())
		}
	}
	return a
}

// busiest gives the keys of the entries with the largest amounts, largest first. Entries with none are left out.
func busiest[Key comparable, Account any](table map[Key]*Account, order func(a, b Key) int, amount func(*Account) float64) []Key {
	active := maps.Clone(table)
	maps.DeleteFunc(active, func(_ Key, a *Account) bool { return amount(a) == 0 })
	return slices.Clone(worstFirst(active, order, amount))
}

func addressOrEmpty(address netip.AddrPort) string {
	if address.Port() == 0 {
		return ""
	}
	return address.String()
}

func (rec *recorder) total(a *account, columns ...column) (sum float64) {
	for _, c := range columns {
		sum += rec.Sum(key{a, c})
	}
	return sum
}

func (rec *recorder) means(a *account, c column) record.Series { return rec.Means(key{a, c}) }

func (rec *recorder) latencies(a *account, c column) record.Latencies {
	return record.Latencies{Count: math.Round(rec.total(a, c)), TotalMS: math.Round(1000 * rec.total(a, c+seconds))}
}

func (rec *recorder) listenerSlices(address string) record.ListenerSlices {
	l := rec.listeners[address]
	a := &l.account
	return record.ListenerSlices{
		Address: address, Unix: l.unix, Foreign: l.foreign,
		Quick: rec.means(a, quick), Slow: rec.means(a, slow), Polls: rec.means(a, polls), Long: rec.means(a, long),
		Queued: rec.means(a, queued), Sending: rec.means(a, sending),
		Answered: rec.latencies(a, answered), AnsweredSlowly: rec.latencies(a, answeredSlowly),
		AnsweredPolls: rec.latencies(a, answeredPolls), GivenUp: rec.latencies(a, givenUp),
		Unanswered: rec.latencies(a, unanswered), Dropped: math.Round(rec.total(a, dropped)),
		Unconfirmed: rec.means(a, unconfirmed), LeftUnconfirmed: rec.latencies(a, leftUnconfirmed),
		Received: math.Round(rec.total(a, received)), AnswersAfterCalls: rec.total(a, answersAfterCalls),
		TimedAnswers: rec.total(a, timedAnswers),
		NagleStalls:  int(rec.total(a, nagleStalls)), Sightings: int(rec.total(a, waitSamples)),
		Starts: int(rec.total(a, starts)), Overlaps: int(rec.total(a, overlaps)),
	}
}

func (rec *recorder) peerSlices(p *peerAccount) record.PeerSlices {
	a := &p.account
	return record.PeerSlices{
		Local: p.local, RTTMS: run.Millis(p.rtt),
		Calls: rec.means(a, calls), Long: rec.means(a, long), Standing: rec.means(a, standing),
		Retransmitting: rec.means(a, retransmitting), Blocked: rec.means(a, blocked), Unconfirmed: rec.means(a, unconfirmed),
		Connecting: rec.means(a, connecting), Handshakes: rec.means(a, handshakes),
		Answered: rec.latencies(a, answered), AnsweredSlowly: rec.latencies(a, answeredSlowly), GivenUp: rec.latencies(a, givenUp),
		LeftUnconfirmed: rec.latencies(a, leftUnconfirmed),
		Connections:     math.Round(rec.total(a, connections)), Resets: math.Round(rec.total(a, resets)),
		NagleStalls: int(rec.total(a, nagleStalls)), Sightings: int(rec.total(a, waitSamples)),
		Starts:       int(rec.total(a, starts)),
		SplitAnswers: int(rec.total(a, splitAnswers)), TimedAnswers: int(rec.total(a, timedAnswers)),
	}
}

func (rec *recorder) threadSlices() record.ThreadSlices {
	a := rec.threads
	return record.ThreadSlices{
		Running: rec.means(a, running), WaitingForCPU: rec.means(a, waitingForCPU), InDisk: rec.means(a, inDisk),
		InPipeWrite: rec.means(a, inPipeWrite), OnFileLock: rec.means(a, onFileLock), Sleeping: rec.means(a, sleeping),
	}
}
