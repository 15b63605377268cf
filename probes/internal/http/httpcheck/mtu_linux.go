package httpcheck

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"podtriage/internal/method"
)

const (
	// smallSegment passes every IPv4 path: it makes the 576-byte packet that all hosts must take.
	smallSegment = 536
	// minTrialWait outlasts two retransmits at the kernel's 200 ms floor.
	minTrialWait = 700 * time.Millisecond
	// trialPatience is how many times as long as a good request a trial may take.
	trialPatience = 4
	// confirmations are the stalls after the first.
	confirmations = method.MTUStalls - 1
	// maxPadding covers a jumbo frame.
	maxPadding = 9 << 10
	// paddingHeader fills a packet, which a plain GET does not.
	paddingHeader = "X-Podtriage-Padding"
)

// Path is what requests showed of the packet sizes that pass between us and a server.
// Sizes are of whole IP packets.
type Path struct {
	MTU                    int  // as the kernel believes
	SentFull, ReceivedFull bool // packets of the full size passed this way
	SmallStalled           bool // small packets fared no better than the full ones
	BlackHole              bool // full packets stall and small ones pass
	Outbound               bool // the packets that stall are ours
	Passes, Stalls         int  // of a black hole: the largest size that passed, the least that stalled
}

// Stalled reports whether the connection was made and then went silent.
func (r Response) Stalled() bool {
	return r.TimedOut && r.FailedIn != PhaseDNS && r.FailedIn != PhaseConnect
}

// TestPath looks for an MTU black hole, given a response to req that came or that Stalled. A healthy
// path costs one more request, a black hole about twenty. When ctx ends it returns what is proven.
func TestPath(ctx context.Context, req Request, first Response) Path {
	path := Path{MTU: first.flow.pathMTU, ReceivedFull: !first.Stalled() && first.flow.receivedFull()}
	if first.flow.sendSegment == 0 {
		return path
	}
	// One server, and no wait for DNS.
	req.Resolve = func(context.Context, string) ([]netip.Addr, error) { return []netip.Addr{first.Address.Addr()}, nil }
	if !first.Stalled() {
		req = padded(req, first.flow.sendSegment)
		req.Wait = min(req.Wait, trialWait(first))
		first = Do(ctx, req)
		if !first.Stalled() || !first.flow.stuckSending {
			path.SentFull = first.flow.sendSegment > 0 && !first.flow.stuckSending && ctx.Err() == nil
			path.MTU = cmp.Or(first.flow.pathMTU, path.MTU)
			return path
		}
	}
	h := hunt{req: req, path: path}
	h.run(ctx, first)
	return h.path
}

func (f flow) receivedFull() bool {
	// A peer may know of a smaller MTU than we do. Its full packets are then many, and all of one size.
	return f.sendSegment > 0 && f.receivedBytes >= f.sendSegment &&
		(f.receiveSegment >= f.sendSegment || f.receiveSegment > smallSegment && f.receivedBytes >= 3*f.sendSegment)
}

func padded(req Request, size int) Request {
	req.Header = req.Header.Clone()
	if req.Header == nil {
		req.Header = http.Header{}
	}
	// HTTP/2 cannot compress a tilde.
	req.Header.Set(paddingHeader, strings.Repeat("~", min(size, maxPadding)))
	return req
}

func trialWait(good Response) time.Duration {
	return max(minTrialWait, trialPatience*(good.Total-good.DNS))
}

// hunt repeats a request that stalled with packets of other sizes.
type hunt struct {
	req  Request
	path Path
}

func (h *hunt) try(ctx context.Context, segment int) Response {
	req := h.req
	req.maxSegment = segment
	return Do(ctx, req)
}

func (h *hunt) run(ctx context.Context, stalled Response) {
	small := h.try(ctx, smallSegment)
	if small.Err != nil {
		h.path.SmallStalled = small.Stalled()
		return
	}
	h.req.Wait = min(h.req.Wait, trialWait(small))
	for range confirmations {
		if full := h.try(ctx, 0); !full.Stalled() {
			h.path.ReceivedFull = full.Err == nil && full.flow.receivedFull()
			return
		}
		small = h.try(ctx, smallSegment)
		if small.Err != nil {
			h.path.SmallStalled = small.Stalled()
			return
		}
	}
	// With a reply that fits one small packet, and our own data acknowledged, size cannot be the cause.
	if !stalled.flow.stuckSending && small.flow.receivedBytes <= smallSegment {
		return
	}
	h.path.BlackHole, h.path.Outbound = true, stalled.flow.stuckSending
	headers := 40 // IP and TCP
	if stalled.Address.Addr().Is6() {
		headers = 60
	}
	passes, stalls := h.bisect(ctx, smallSegment, min(h.path.MTU-headers, maxPadding))
	h.path.Passes, h.path.Stalls = passes+headers, stalls+headers
}

// bisect narrows the segment sizes that pass and stall. A stall costs a whole wait and a pass next
// to nothing, so it steps only a third of the way.
func (h *hunt) bisect(ctx context.Context, passes, stalls int) (int, int) {
	for stalls-passes > 1 {
		size := passes + max((stalls-passes)/3, 1)
		switch res := h.try(ctx, size); {
		case res.Err == nil:
			passes = size
		case res.Stalled():
			stalls = size
		default:
			return passes, stalls
		}
	}
	return passes, stalls
}
