package waits

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"
	"time"

	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// maxListed bounds each list of a record.
const maxListed = 16

// Tally adds Moments up into the record of a period. The zero value is ready.
type Tally struct {
	moments          int
	length, idle     time.Duration // idle is the part with no request
	active           mean
	minFollowedShare float64
	proxyPort        uint16
	proxyWaiting     mean

	listeners map[string]*listenerTally
	peers     map[netip.AddrPort]*peerTally
	resolvers map[netip.AddrPort]*record.Resolver
	unsampled *record.Unsampled
}

// mean is a count multiplied by the seconds for which it held.
type mean float64

func (a *mean) add(count int, length time.Duration) { *a += mean(float64(count) * length.Seconds()) }

func (a mean) over(length time.Duration) float64 {
	if length <= 0 {
		return 0
	}
	return math.Round(float64(a)/length.Seconds()*100) / 100
}

// Add adds the next Moment.
func (t *Tally) Add(m *Moment) {
	if t.moments == 0 {
		t.listeners = map[string]*listenerTally{}
		t.peers = map[netip.AddrPort]*peerTally{}
		t.resolvers = map[netip.AddrPort]*record.Resolver{}
		t.minFollowedShare = 1
	}
	t.moments++
	t.length += m.Length
	if m.active == 0 {
		t.idle += m.Length
	}
	t.active.add(m.active, m.Length)
	t.proxyPort = m.proxyPort
	t.proxyWaiting.add(m.proxyWaiting, m.Length)
	t.minFollowedShare = min(t.minFollowedShare, m.followedShare)

	first := t.moments == 1
	for address, r := range m.listeners {
		if listener := entry(t.listeners, address); listener != nil {
			listener.add(r, m.Length, first)
		}
	}
	t.makeRoomForPeers()
	for address, peer := range t.peers {
		if m.peers[address] == nil {
			peer.delivery.add(delivery{}, first)
		}
	}
	for address, d := range m.peers {
		if peer := entry(t.peers, address); peer != nil {
			peer.add(d, m, first)
		}
	}
	t.addLookups(m.lookups)
	t.addUnsampled(m.unsampled)
}

// entry finds or adds one, and is nil when the table is full.
func entry[Key comparable, Value any](table map[Key]*Value, key Key) *Value {
	if table[key] == nil && len(table) < maxAddresses {
		table[key] = new(Value)
	}
	return table[key]
}

// makeRoomForPeers drops closed, healthy peers from a full table, since an app such as a crawler never runs out of new ones.
func (t *Tally) makeRoomForPeers() {
	if len(t.peers) >= maxAddresses {
		maps.DeleteFunc(t.peers, func(_ netip.AddrPort, p *peerTally) bool {
			return p.delivery.Open == 0 && p.severity() < 1
		})
	}
}

func (t *Tally) addLookups(lookups []stalledLookup) {
	for _, l := range lookups {
		resolver := entry(t.resolvers, l.server)
		if resolver == nil {
			continue
		}
		if l.server.Port() != 0 {
			resolver.Address = l.server.String()
		}
		resolver.LongestMS = max(resolver.LongestMS, run.Millis(l.took))
		if l.isNew {
			resolver.Stalled++
		}
		if l.ended {
			resolver.Ended++
		}
	}
}

func (t *Tally) addUnsampled(u *record.Unsampled) {
	if u == nil {
		return
	}
	t.unsampled = cmp.Or(t.unsampled, &record.Unsampled{})
	t.unsampled.Accepted += u.Accepted
	t.unsampled.Connects += u.Connects
	t.unsampled.Failed += u.Failed
	t.unsampled.ShortConnects += u.ShortConnects
	t.unsampled.Segments += u.Segments
	t.unsampled.SYNRetransmits += u.SYNRetransmits
	t.unsampled.Retransmitted += u.Retransmitted
}

// Record gives a value that the Tally never changes.
func (t *Tally) Record(facts PeerFacts) *record.Waits {
	w := &record.Waits{FollowedShare: t.minFollowedShare, ActiveMean: t.active.over(t.length)}
	w.ProxyPort = t.proxyPort
	w.ProxyWaitingMean = t.proxyWaiting.over(t.length)

	for _, address := range worstFirst(t.listeners, cmp.Compare, (*listenerTally).severity) {
		listener := t.listeners[address].record(t.length)
		listener.Address = address
		w.Listeners = append(w.Listeners, listener)
	}
	for _, address := range worstFirst(t.peers, netip.AddrPort.Compare, (*peerTally).severity) {
		peer := t.peers[address].record(t.length, t.idle)
		peer.Address = address.String()
		peer.Service, peer.Foreign = facts(address)
		w.Dependencies = append(w.Dependencies, peer)
	}
	stalls := func(r *record.Resolver) float64 { return float64(r.Stalled) }
	for _, address := range worstFirst(t.resolvers, netip.AddrPort.Compare, stalls) {
		w.Resolvers = append(w.Resolvers, *t.resolvers[address])
	}
	if u := t.unsampled; u != nil {
		w.Unsampled = &record.Unsampled{
			Accepted: max(u.Accepted, 0), Connects: max(u.Connects, 0), Failed: max(u.Failed, 0),
			ShortConnects: max(u.ShortConnects, 0), Segments: max(u.Segments, 0), Retransmitted: max(u.Retransmitted, 0),
			SYNRetransmits: u.SYNRetransmits,
		}
	}
	return w
}

// worstFirst gives the keys of the entries with the most trouble.
func worstFirst[Key comparable, Value any](table map[Key]*Value, order func(a, b Key) int, severity func(*Value) float64) []Key {
	keys := slices.SortedFunc(maps.Keys(table), func(a, b Key) int {
		return cmp.Or(cmp.Compare(severity(table[b]), severity(table[a])), order(a, b))
	})
	return keys[:min(len(keys), maxListed)]
}
