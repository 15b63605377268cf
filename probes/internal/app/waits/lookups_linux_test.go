package waits

import (
	"net/netip"
	"testing"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/procfs"
)

func TestOnlyASocketThatWaitsLikeALookupCounts(t *testing.T) {
	const step = 200 * time.Millisecond
	server, noPeer := netip.MustParseAddrPort("10.0.0.1:53"), netip.MustParseAddrPort("0.0.0.0:0")
	for name, test := range map[string]struct {
		remote      netip.AddrPort
		from, until time.Duration
		stalled     int
	}{
		"answered at once":        {server, time.Second, time.Second + step, 0},
		"unanswered":              {server, time.Second, 6 * time.Second, 1},
		"a proxy's lasting one":   {server, 0, time.Hour, 0},
		"musl's second try":       {noPeer, time.Second, 3500 * time.Millisecond, 1},
		"musl gives up":           {noPeer, time.Second, 6 * time.Second, 1},
		"another use, soon over":  {noPeer, time.Second, 2200 * time.Millisecond, 0},
		"another use, still open": {noPeer, time.Second, time.Hour, 0},
	} {
		tracker, began := New(method.DefaultSlow), time.Now()
		var tally Tally
		for at := time.Duration(0); at < 9*time.Second; at += step {
			tracker.Begin(began.Add(at))
			if at >= test.from && at < test.until {
				tracker.AddLookup(procfs.UDPSocket{Remote: test.remote, Inode: 7}, true)
			}
			tally.Add(tracker.End(nil))
		}
		stalled := 0
		for _, resolver := range tally.Record(noFacts).Resolvers {
			stalled += resolver.Stalled
		}
		if stalled != test.stalled {
			t.Errorf("%s: %d stalled lookups, want %d", name, stalled, test.stalled)
		}
	}
}
