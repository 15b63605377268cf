// Package http is the probe that replays the kubelet's HTTP and TCP probes, and requests the URLs
// that the user named.
package http

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"podtriage/internal/method"

	"golang.org/x/sys/unix"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/http/httpcheck"
	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/pauses"
	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/netscope"
	"podtriage/probes/internal/shared/panics"
	"podtriage/probes/internal/shared/resolver"
	"podtriage/probes/record"
)

const (
	attempts = method.HTTPAttempts
	// grace is how much longer than the kubelet we wait, to show how late an answer is and what it says.
	grace = 2 * time.Second
	// requestGap separates two requests to one server.
	requestGap = 20 * time.Millisecond
	// maxTimeout is the longest timeout that is waited out, and only by the http command.
	maxTimeout = time.Minute
	// maxServers is how many are asked at once, which bounds the memory that TLS takes.
	maxServers = 16
	// maxListening is enough addresses to show where an app listens.
	maxListening = 6

	// What a full accept queue can drop of one request: its ACK and its data if it lost no time,
	// and each retransmit too if it did.
	quickRequestDrops, slowRequestDrops = 2, 16
	firstRetransmit                     = 200 * time.Millisecond
)

// session is the replay of a plan.
type session struct {
	run           *run.Run
	publishRecord func(*record.HTTP)
	deadline      time.Time
	resolver      *resolver.Resolver
	pauses        *pauses.Heartbeat

	mu        sync.Mutex
	endpoints []record.HTTPEndpoint
}

// Measure runs the probe.
func Measure(ctx context.Context, r *run.Run, publish func(*record.HTTP)) {
	plan := append(planKubeletProbes(r.Inputs), planURLs(r.Targets(), r.Options.Timeout)...)
	if len(plan) == 0 && !r.Named {
		publish(nil) // a view may have removed the last URL
		return
	}
	h := &session{
		run: r, publishRecord: publish,
		deadline: time.Now().Add(windowFor(plan, r.Named)), resolver: r.NewResolver(), pauses: pauses.Start(ctx),
	}
	defer h.pauses.Stop()
	// One request at a time to each server: side by side they could make each other late.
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

// windowFor stretches for a long timeout only when the user asked for nothing else.
func windowFor(plan []*replay, named bool) time.Duration {
	window := run.DefaultWindow
	for _, p := range plan {
		if named && p.url != nil {
			window = max(window, min(p.timeout, maxTimeout)+grace)
		}
	}
	return window
}

// publish stores one endpoint's present state, with the others' last.
func (h *session) publish(changed *replay) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.endpoints = slices.Clone(h.endpoints)
	done := 0
	for i := range h.endpoints {
		if changed != nil && h.endpoints[i].Name == changed.Name {
			h.endpoints[i] = changed.HTTPEndpoint
			h.endpoints[i].Attempts = slices.Clone(changed.Attempts)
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

// replayAll goes round one server's endpoints, so that each gets a first request before any a second.
func (h *session) replayAll(ctx context.Context, replays []*replay) {
	for round := range attempts {
		for i, p := range replays {
			left := time.Until(h.deadline)
			if p.Done || left <= 0 || round > 0 && left < p.timeout && p.slowest() > left/2 {
				continue
			}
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
	var res httpcheck.Response
	paused := h.pauses.During(func() { res = httpcheck.Do(ctx, req) })
	if res.Total > firstRetransmit && res.Address.IsValid() {
		owntraffic.Unanswered(res.Address, slowRequestDrops)
	}
	if ctx.Err() != nil {
		return
	}
	p.note(res, wait, paused)
	if len(p.Attempts) == 1 && res.Address.IsValid() && netscope.IsLocal(res.Address.Addr()) {
		p.Local, p.Listening = true, listeningNear(ctx, res.Address.Port())
	}
	h.publish(p)
	// The path of a kubelet probe is the kubelet's, not ours.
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

func (p *replay) note(res httpcheck.Response, wait, paused time.Duration) {
	onlyLate := res.Total > p.timeout && res.StatusCode < 400 && (res.Err == nil || res.TimedOut)
	attempt := record.HTTPAttempt{
		StatusCode: res.StatusCode, Redirects: res.Redirects, Location: p.conceal(safetext.MaskURL(res.Location)),
		FailedIn: string(res.FailedIn), TimedOut: res.TimedOut, Refused: errors.Is(res.Err, unix.ECONNREFUSED),
		Inconclusive: res.TimedOut && wait < p.timeout || onlyLate && res.Total-paused <= p.timeout || isOwnLack(res.Err),
		DNSMS:        run.Millis(res.DNS), ConnectMS: run.Millis(res.Connect), TLSMS: run.Millis(res.TLS),
		FirstByteMS: run.Millis(res.FirstByte), HeadersMS: run.Millis(res.Headers), TotalMS: run.Millis(res.Total), PausedMS: run.Millis(paused),
	}
	if res.Address.IsValid() {
		attempt.Address = res.Address.String()
	}
	if res.Err != nil {
		attempt.Error = p.conceal(errorText(res))
	}
	firstFailure := res.StatusCode >= 400 && !slices.ContainsFunc(p.Attempts, func(a record.HTTPAttempt) bool { return a.StatusCode >= 400 })
	p.Attempts = append(p.Attempts, attempt)
	if firstFailure {
		p.Body, p.BodyCut = bodyLines(p.hideSent(string(res.Body)))
		p.BodyCut = p.BodyCut || res.BodyCut
	}
}

// errorText leaves out the addresses, with a port that changes from run to run.
func errorText(res httpcheck.Response) string {
	if res.TimedOut {
		return "timed out"
	}
	if errno, ok := errors.AsType[unix.Errno](res.Err); ok {
		return errno.Error()
	}
	return res.Err.Error()
}

// isOwnLack knows the errors that say nothing of the server. The kubelet has its own files and ports.
func isOwnLack(err error) bool {
	errno, _ := errors.AsType[unix.Errno](err)
	return slices.Contains([]unix.Errno{
		unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.ENOBUFS, unix.EADDRNOTAVAIL, unix.EPERM, unix.EACCES, unix.ENOSYS, unix.EAFNOSUPPORT,
	}, errno) || err != nil && strings.Contains(err.Error(), "response headers exceeded")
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
