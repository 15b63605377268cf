package http

import (
	"cmp"
	"math"
	"net/netip"
	"os"
	"time"

	"podtriage/internal/method"
	"podtriage/internal/traffic"
	"podtriage/probes/internal/run"
)

// steadyRate is the requests a second under --duration with no --count. It is a tenth of the safe rate of connects, as
// each request makes the server work.
const steadyRate = traffic.SafeRate / 10

// quota is how many requests an endpoint gets, and how fast.
type quota struct {
	count int
	gap   time.Duration // from one start to the next
	asked bool          // by --count or --duration
}

// quotaFor applies --count, --duration and --rate to an endpoint. They apply to a kubelet probe only under `podtriage http`.
func quotaFor(p *replay, r *run.Run) quota {
	o := r.Options
	if p.Kind != "" && !r.Named || o.Count == 0 && o.Duration == 0 {
		return quota{count: method.HTTPAttempts}
	}
	q := quota{count: cmp.Or(o.Count, math.MaxInt), asked: true}
	var rate float64
	switch {
	case o.Count > 0:
		rate = cmp.Or(o.Rate, traffic.SafeRate)
	case r.Named:
		rate = cmp.Or(o.Rate, steadyRate)
	default: // a higher rate is meant for the connects
		rate = min(cmp.Or(o.Rate, steadyRate), steadyRate)
	}
	const longestGap = time.Hour
	q.gap = time.Duration(min(float64(max(o.Share, 1))/rate, longestGap.Seconds()) * float64(time.Second))
	return q
}

// applyCap enforces the safety cap once the server's address is known, and spreads the allowed requests over the run.
// Only an explicit --count lifts the cap.
func (h *session) applyCap(p *replay, server netip.AddrPort) {
	o := h.run.Options
	if !p.quota.asked || o.Count > 0 || p.Capped {
		return
	}
	api, _ := netip.ParseAddr(os.Getenv("KUBERNETES_SERVICE_HOST"))
	limit := traffic.PublicCap
	if server.Port() == traffic.MySQLPort {
		limit = traffic.MySQLCap
	} else if !traffic.IsPublic(server.Addr(), api) {
		return
	}
	const pathTest = 1 // the extra request of the MTU test
	allowed := max(limit/max(o.Share, 1)/len(h.endpoints)-pathTest, 1)
	if !h.run.Named {
		allowed = min(allowed, method.HTTPAttempts) // in a default run, the connect sensor uses up the cap
	}
	p.Capped = true
	p.quota.count = allowed
	p.quota.gap = max(p.quota.gap, o.Duration/time.Duration(allowed))
}

// windowFor is how long the requests may take. It grows with --count, and under `podtriage http` with a long probe timeout.
func windowFor(plan []*replay, r *run.Run) time.Duration {
	const longestWindow = 24 * time.Hour
	window := run.DefaultWindow
	for _, p := range plan {
		if p.url == nil {
			continue
		}
		if r.Named {
			window = max(window, min(p.timeout, maxTimeout)+grace)
		}
		if p.quota.asked && r.Options.Duration == 0 {
			seconds := float64(p.quota.count) * max(p.timeout, p.quota.gap).Seconds()
			window = max(window, time.Duration(min(seconds, longestWindow.Seconds())*float64(time.Second))+grace)
		}
	}
	return window
}
