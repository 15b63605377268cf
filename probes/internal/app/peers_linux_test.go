package app

import (
	"net/netip"
	"testing"

	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/record"
)

func TestPeersBeyondTheListAreCounted(t *testing.T) {
	for open, want := range map[int]int{3: 3, 501: 501, 2 * maxFollowedSockets: maxFollowedSockets} {
		tracker := newPeerTracker()
		count := tracker.beginCount()
		for i := range open {
			peer := netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), uint16(i+1))
			count.add(sockdiag.Socket{State: sockdiag.Established, Remote: peer})
		}
		tracker.endCount(count)
		var v record.SocketVitals
		tracker.record(&v, true, func(netip.AddrPort) bool { return false })
		if got := len(v.Peers) + v.UnlistedPeers; got != want || v.PeersUncounted != (open > want) {
			t.Errorf("%d peers: counted %d, with more uncounted: %v", open, got, v.PeersUncounted)
		}
	}
}
