package probes

import (
	"cmp"
	"math"
	"net/netip"
	"time"
)

const (
	// defaultConnects is the smallest round number of clean connects that rules
	// out a loss of 1%.
	defaultConnects = 300
	// safeConnectRate is a load that no server notices, and takes the default
	// sample in 6 s.
	safeConnectRate = 50
	// defaultConnectTimeout lets the retransmit at 3 s arrive, late timer and
	// round trip included.
	defaultConnectTimeout = 3500 * time.Millisecond
	// leastConcurrency keeps the default rate on schedule when nothing answers.
	leastConcurrency = 256

	// publicCap stays under the 64 ports that some NAT gateways give a machine.
	publicCap = 50
	// mysqlCap stays well under the 100 aborted handshakes after which MySQL bans a host.
	mysqlCap  = 20
	mysqlPort = 3306

	unlimitedConnects = math.MaxInt
)

// connectPlan is how much to send to one target.
type connectPlan struct {
	count int
	rate  float64 // 0 is unpaced
	cap   ConnectCap
}

// sampleOf is what the options ask for, before the safety caps.
func sampleOf(o Options, role ConnectRole) connectPlan {
	// The count is divided too, so that a share takes as long as the whole would.
	// It is rounded up, so that the shares together still rule out a loss of 1%.
	share := max(o.Share, 1)
	p := connectPlan{count: (defaultConnects + share - 1) / share, rate: cmp.Or(o.Rate, safeConnectRate) / float64(share)}
	if o.Unpaced {
		p.rate = 0
	}
	switch {
	case o.Count > 0:
		p.count = o.Count
	case o.Duration > 0:
		p.count = unlimitedConnects
	}
	if role == ConnectControl {
		// Nobody named the API Service, so no flag raises the load on it.
		p.rate = safeRate(o, p.rate)
		if o.Duration == 0 {
			p.count = min(p.count, defaultConnects)
		}
	}
	return p
}

func safeRate(o Options, rate float64) float64 {
	safe := safeConnectRate / float64(max(o.Share, 1))
	if rate == 0 {
		return safe
	}
	return min(rate, safe)
}

// capped applies the safety caps, which protect a destination however many targets lead to it.
// An explicit count takes the place of a lower cap.
func (p connectPlan) capped(o Options, scope ConnectScope, port uint16, r rivals) connectPlan {
	limit, kind := publicCap, ConnectCapPublic
	if port == mysqlPort {
		limit, kind = mysqlCap, ConnectCapMySQL
	} else if scope != ConnectPublic {
		return p
	}
	limit /= max(o.Share, 1)
	if limit = max(min(limit/(1+r.count), limit-r.sent), 1, o.Count); limit < p.count {
		p.count, p.cap = limit, kind
	}
	return p
}

// concurrencyFor allows enough attempts in flight that none is sent late.
func concurrencyFor(o Options, rate float64, timeout time.Duration) int {
	return cmp.Or(o.Concurrency, max(leastConcurrency, int(min(rate*timeout.Seconds(), math.MaxInt32-1))+1))
}

// scopeOf tells private addresses from public ones. api is the API Service's
// address, if known.
func scopeOf(addr, api netip.Addr) ConnectScope {
	// serviceBits is the size of GKE's Service range, which is drawn from public addresses.
	const serviceBits = 20
	addr = addr.Unmap()
	if !addr.IsGlobalUnicast() || addr.IsPrivate() || addr == api {
		return ConnectPrivate
	}
	// Shared, benchmarking and reserved space: clusters use all three.
	for _, inside := range []string{"100.64.0.0/10", "198.18.0.0/15", "240.0.0.0/4"} {
		if netip.MustParsePrefix(inside).Contains(addr) {
			return ConnectPrivate
		}
	}
	if api.Is4() && netip.PrefixFrom(api, serviceBits).Contains(addr) {
		return ConnectPrivate
	}
	return ConnectPublic
}
