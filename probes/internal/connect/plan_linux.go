package connect

import (
	"cmp"
	"math"
	"strings"
	"time"

	"podtriage/internal/traffic"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

const (
	// defaultTimeout lets the retransmit at 3 s arrive, late timer and
	// round trip included.
	defaultTimeout = 3500 * time.Millisecond
	// minConcurrency keeps the default rate on schedule when nothing answers.
	minConcurrency = 256

	unlimitedConnects = math.MaxInt
)

// plan is how much to send to one target.
type plan struct {
	count int
	rate  float64 // 0 is unpaced
	cap   record.ConnectCap
}

// sampleOf is what the options ask for, before the safety caps.
func sampleOf(o run.Options, role record.ConnectRole) plan {
	// Runs that share the rate share the count too, so that each takes as long as one run would alone. It is rounded
	// up, so that together they still rule out a loss of 1%.
	share := max(o.Share, 1)
	p := plan{count: (traffic.DefaultConnects + share - 1) / share, rate: cmp.Or(o.Rate, traffic.SafeRate) / float64(share)}
	if o.Unpaced {
		p.rate = 0
	}
	switch {
	case o.Count > 0:
		p.count = o.Count
	case o.Duration > 0:
		p.count = unlimitedConnects
	}
	if role == record.ConnectControl {
		// Nobody named the API Service, so no flag raises the load on it.
		p.rate = safeRate(o, p.rate)
		if o.Duration == 0 {
			p.count = min(p.count, traffic.DefaultConnects)
		}
	}
	return p
}

func safeRate(o run.Options, rate float64) float64 {
	safe := traffic.SafeRate / float64(max(o.Share, 1))
	if rate == 0 {
		return safe
	}
	return min(rate, safe)
}

// capped applies the safety caps. A cap is for an address and port, so targets that lead there share it. An explicit
// --count overrides a lower cap.
func (p plan) capped(o run.Options, scope record.ConnectScope, port uint16, r sameAddress) plan {
	limit, kind := traffic.PublicCap, record.ConnectCapPublic
	if port == traffic.MySQLPort {
		limit, kind = traffic.MySQLCap, record.ConnectCapMySQL
	} else if scope != record.ConnectPublic {
		return p
	}
	forThisRun := limit / max(o.Share, 1)
	evenShare := forThisRun / (1 + r.count)
	unspent := forThisRun - r.sent
	allowed := min(evenShare, unspent)
	allowed = max(allowed, 1) // every target is tried once
	allowed = max(allowed, o.Count)
	if allowed < p.count {
		p.count = allowed
		p.cap = kind
	}
	return p
}

// concurrencyFor allows enough attempts in flight that none is sent late.
func concurrencyFor(o run.Options, rate float64, timeout time.Duration) int {
	return cmp.Or(o.Concurrency, max(minConcurrency, int(min(rate*timeout.Seconds(), math.MaxInt32-1))+1))
}

// onAzure recognizes the kernels of AKS nodes. There the API Service needs the public cap, since it may lie behind a
// load balancer that gives each node 256 SNAT ports or fewer.
func onAzure(kernel string) bool {
	return strings.Contains(kernel, "-azure") || strings.Contains(kernel, ".azl") || strings.HasSuffix(kernel, ".cm2")
}
