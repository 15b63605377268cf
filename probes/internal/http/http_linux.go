// Package http is the sensor that replays the kubelet's HTTP, TCP and gRPC probes, and requests the URLs that the user named.
package http

import (
	"context"
	"crypto/x509"
	"net/netip"
	"slices"
	"sync"
	"time"

	"podtriage/probes/internal/http/httpcheck"
	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/pauses"
	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/environments"
	"podtriage/probes/internal/shared/netscope"
	"podtriage/probes/internal/shared/panics"
	"podtriage/probes/internal/shared/resolver"
	"podtriage/probes/record"
)

const (
	// grace is how much longer than the kubelet we wait, to show how late an answer is and what it says.
	grace = 2 * time.Second
	// requestGap separates two requests to one server.
	requestGap = 20 * time.Millisecond
	// maxTimeout is the longest probe timeout that `podtriage http` lengthens its run for.
	maxTimeout = time.Minute
	// maxServers is how many servers are asked at once, which bounds the memory that TLS takes.
	maxServers = 16
	// maxListening is enough addresses to show where an app listens.
	maxListening = 6

	// How many packets of one request a full accept queue may have dropped, which must not be blamed on the app. A
	// quick request can lose only its ACK and its data, a slow one also their retransmits.
	quickRequestDrops, slowRequestDrops = 2, 16
	firstRetransmit                     = 200 * time.Millisecond
)

// session is one start of the sensor.
type session struct {
	run           *run.Run
	publishRecord func(*record.HTTP)
	began         time.Time
	deadline      time.Time
	resolver      *resolver.Resolver
	pauses        *pauses.Heartbeat

	mu        sync.Mutex
	endpoints []record.HTTPEndpoint
}

// Measure runs the sensor.
func Measure(ctx context.Context, r *run.Run, publish func(*record.HTTP)) {
	plan := append(planKubeletProbes(r.Inputs), planURLs(r.Targets(), r.Options.Timeout)...)
	if len(plan) == 0 && !r.Named {
		publish(nil) // the user may have removed the last URL in the TUI
		return
	}
	secrets := environments.Secrets(r.Inputs)
	roots := sync.OnceValue(func() *x509.CertPool { return trustStore(r.App) })
	for _, p := range plan {
		p.roots = roots
		if p.url != nil {
			p.secrets = secrets.With(p.sentSecrets()...)
		}
		p.quota = quotaFor(p, r)
		if p.quota.asked {
			p.Asked = r.Options.Count
		}
	}
	h := &session{run: r, publishRecord: publish, resolver: r.NewResolver(), pauses: pauses.Start(ctx), began: time.Now()}
	h.deadline = h.began.Add(max(windowFor(plan, r), r.Options.Duration+grace))
	defer h.pauses.Stop()
	// Send one request at a time to each server, as parallel ones could slow each other.
	servers := map[string][]*replay{}
	for _, p := range plan {
		h.endpoints = append(h.endpoints, p.HTTPEndpoint)
		if p.url != nil {
			servers[p.url.Host] = append(servers[p.url.Host], p)
		}
	}
	h.publish(nil)
	var working sync.WaitGroup
	places := make(chan struct{}, maxServers)
	for _, replays := range servers {
		panics.Go(ctx, &working, func() {
			places <- struct{}{}
			defer func() { <-places }()
			h.replayAll(ctx, replays)
		})
	}
	working.Wait()
}

// publish publishes all endpoints, with a fresh copy of the one that changed.
func (h *session) publish(changed *replay) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.endpoints = slices.Clone(h.endpoints)
	done := 0
	for i := range h.endpoints {
		if changed != nil && h.endpoints[i].Name == changed.Name {
			h.endpoints[i] = changed.HTTPEndpoint
			h.endpoints[i].Attempts = slices.Clone(changed.Attempts)
			h.endpoints[i].Certificates = slices.Clone(changed.Certificates)
		}
		if h.endpoints[i].Done {
			done++
		}
	}
	result := &record.HTTP{Done: done == len(h.endpoints), Endpoints: h.endpoints}
	if pod := h.run.Pod; pod != nil {
		result.Pod = safeText(pod.Metadata.Name)
		result.Namespace = safeText(pod.Metadata.Namespace)
	}
	h.publishRecord(result)
	h.run.Progress(float64(done) / float64(max(len(h.endpoints), 1)))
}

// replayAll requests one server's endpoints in rounds, so that each gets a first request before any gets a second.
func (h *session) replayAll(ctx context.Context, replays []*replay) {
	for again := true; again; {
		again = false
		for i, p := range replays {
			if !h.hasTurn(p) {
				continue
			}
			again = true
			if !run.SleepUntil(ctx, p.lastAt.Add(p.quota.gap)) {
				return
			}
			left := time.Until(h.deadline)
			share := left / time.Duration(len(replays)-i)
			h.attempt(ctx, p, min(left, max(p.timeout, min(share, p.timeout+grace))))
			if !run.SleepUntil(ctx, time.Now().Add(requestGap)) {
				return
			}
		}
	}
	for _, p := range replays {
		p.Done = true
		h.publish(p)
	}
}

// hasTurn reports whether the endpoint is due another request, and whether there is time for it.
func (h *session) hasTurn(p *replay) bool {
	wait := max(time.Until(p.lastAt.Add(p.quota.gap)), 0)
	left := time.Until(h.deadline) - wait
	switch duration := h.run.Options.Duration; {
	case p.Done || p.sent >= p.quota.count || left <= 0:
		return false
	case p.sent == 0:
		return true
	case p.quota.asked && duration > 0 && time.Since(h.began)+wait >= duration:
		return false
	}
	return left >= p.timeout || p.slowest() <= left/2
}

func (p *replay) slowest() (slowest time.Duration) {
	for _, attempt := range p.Attempts {
		slowest = max(slowest, time.Duration(attempt.TotalMS*float64(time.Millisecond)))
	}
	return slowest
}

func (h *session) attempt(ctx context.Context, p *replay, wait time.Duration) {
	req := httpcheck.Request{URL: p.url, Header: p.header, Wait: wait, Resolve: h.resolve, Dialing: func(to netip.AddrPort) {
		owntraffic.Connecting(to, false)
		owntraffic.Unanswered(to, quickRequestDrops)
	}}
	p.sent++
	p.lastAt = time.Now()
	var res httpcheck.Response
	paused := h.pauses.During(func() { res = httpcheck.Do(ctx, req) })
	if res.Total > firstRetransmit && res.Address.IsValid() {
		owntraffic.Unanswered(res.Address, slowRequestDrops)
	}
	if ctx.Err() != nil {
		return
	}
	p.note(res, wait, paused)
	h.applyCap(p, res.Address)
	if p.sent == 1 && res.Address.IsValid() && netscope.IsLocal(res.Address.Addr()) {
		p.Local, p.Listening = true, listeningNear(ctx, res.Address.Port())
	}
	h.publish(p)
	// Look for an MTU black hole, but not for a kubelet probe: the kubelet's packets take another path than ours.
	if p.Kind == "" && !p.Local && p.Path == nil && (res.Err == nil || res.Stalled()) {
		h.testPath(ctx, p, req, res)
	}
}

func (h *session) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	return h.resolver.Resolve(ctx, host, resolver.Family(h.run.Options.IPVersion))
}

func (h *session) testPath(ctx context.Context, p *replay, req httpcheck.Request, first httpcheck.Response) {
	bounded, cancel := context.WithDeadline(ctx, h.deadline)
	defer cancel()
	path := httpcheck.TestPath(bounded, req, first)
	if ctx.Err() != nil {
		return
	}
	p.Path = &record.HTTPPath{
		MTUBytes: path.MTU, SentFull: path.SentFull, ReceivedFull: path.ReceivedFull, SmallStalled: path.SmallStalled,
		PassesBytes: path.Passes, StallsBytes: path.Stalls, Outbound: path.Outbound,
	}
	p.Done = path.BlackHole && first.Stalled() // more requests would only stall again
	h.publish(p)
}

// listeningNear gives the addresses that listen on a port or, if none does, on any.
func listeningNear(ctx context.Context, port uint16) []string {
	var onPort, others []string
	err := new(sockdiag.Lister).Each(ctx, sockdiag.Listen, func(s sockdiag.Socket) {
		list := &others
		if s.Local.Port() == port {
			list = &onPort
		}
		if address := s.Local.String(); len(*list) < maxListening && !slices.Contains(*list, address) {
			*list = append(*list, address)
		}
	})
	if err != nil {
		return nil
	}
	if onPort == nil {
		onPort = others
	}
	slices.Sort(onPort)
	return onPort
}
