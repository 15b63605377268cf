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
	// A trial request counts as stalled after trialPatience times the latency of a good one.
	trialPatience = 4
	// confirmations is how many more full-size requests must stall after the first.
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
	SentFull, ReceivedFull bool // full-size packets got through in this direction
	SmallStalled           bool // small packets stalled too, so size is not the cause
	BlackHole              bool // full packets stall and small ones pass
	Outbound               bool // the packets that stall are ours
	Passes, Stalls         int  // in a black hole: the largest size that passed, and the smallest that stalled
}

// Stalled reports whether the connection was made and then went silent.
func (r Response) Stalled() bool {
	return r.TimedOut && r.FailedIn != PhaseDNS && r.FailedIn != PhaseConnect
}

// TestPath looks for an MTU black hole. first is the response to req, which either arrived or Stalled. A healthy path
// costs one more request, a black hole about twenty. If ctx ends, it returns what is proven so far.
func TestPath(ctx context.Context, req Request, first Response) Path {
	path := Path{MTU: first.flow.pathMTU, ReceivedFull: !first.Stalled() && first.flow.receivedFull()}
	if first.flow.sendSegment == 0 {
		return path
	}
	// Send every trial to the same server, with no DNS lookup.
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
	h := mtuSearch{req: req, path: path}
	h.run(ctx, first)
	return h.path
}

func (f flow) receivedFull() bool {
	// The peer's MSS may be smaller than ours. A reply that spans several such packets then shows that they are its full size.
	return f.sendSegment > 0 && f.receivedBytes >= f.sendSegment &&
		(f.receiveSegment >= f.sendSegment || f.receiveSegment > smallSegment && f.receivedBytes >= 3*f.sendSegment)
}

func padded(req Request, size int) Request {
	req.Header = req.Header.Clone()
	if req.Header == nil {
		req.Header = http.Header{}
	}
	// Pad with tildes, which HTTP/2's header compression cannot shorten.
	req.Header.Set(paddingHeader, strings.Repeat("~", min(size, maxPadding)))
	return req
}

func trialWait(good Response) time.Duration {
	return max(minTrialWait, trialPatience*(good.Total-good.DNS))
}

// mtuSearch repeats a stalled request with other packet sizes, to find the largest that passes.
type mtuSearch struct {
	req  Request
	path Path
}

func (h *mtuSearch) try(ctx context.Context, segment int) Response {
	req := h.req
	req.maxSegment = segment
	return Do(ctx, req)
}

func (h *mtuSearch) run(ctx context.Context, stalled Response) {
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

// bisect narrows the gap between a segment size that passes and one that stalls. A stall costs a whole timeout and a
// pass almost nothing, so each step goes only a third of the way.
func (h *mtuSearch) bisect(ctx context.Context, passes, stalls int) (int, int) {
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
