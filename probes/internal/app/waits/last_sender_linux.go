package waits

import "podtriage/probes/internal/kernel/sockdiag"

// clientSentLast reports whether the client sent the latest data, so that it now waits for a response.
func (c *conversation) clientSentLast(s sockdiag.Socket, current, added traffic) bool {
	switch {
	case current.requests == 0:
		return false
	case current.responses == 0:
		return true
	case current.sinceRequest != current.sinceResponse:
		return current.sinceRequest < current.sinceResponse
	case (added.requests == 0) != (added.responses == 0):
		return added.requests > 0
	case s.State == sockdiag.Closed:
		return c.waiting() && added.requests == 0
	case c.inbound:
		return c.breakInboundTie(s, added)
	}
	return c.breakOutboundTie(s, added)
}

// breakInboundTie decides the order when both sides last sent in the same kernel tick: either a request was answered, or a
// response was followed by the next request. In doubt the connection counts as idle.
func (c *conversation) breakInboundTie(s sockdiag.Socket, added traffic) bool {
	info := s.Info
	switch {
	case unreadBytes(s) > 0:
		return true
	case added.requests == 0: // a delayed ACK goes out only for a request that has no answer yet
		return c.waiting() || added.serverAcks > 0 && c.seen.sinceRequest < overdueAck && s.State == sockdiag.Established
	case info.Unacked > 0 || info.SinceAck < info.SinceReceived && s.State != sockdiag.CloseWait:
		return false // a client with nothing more to ask acknowledges our answer by itself
	case !c.sampled:
		// A client that has acknowledged the earlier answers with its requests would have delayed a bare one.
		neverPaused := added.responses >= 2 && added.requests == added.responses+1 && info.BareAcks <= openingAcks
		return neverPaused || added.responses >= ackPatternExchanges && added.requests > added.responses && info.BareAcks < added.responses/2
	}
	ackedByRequest := added.clientAcks == 0
	// It has had one answer for each request but the last, however many segments an answer takes.
	segmentsEach := max((info.Sent+info.Received/2)/info.Received, 1)
	return ackedByRequest || c.waiting() && added.requests*segmentsEach >= added.responses
}

// breakOutboundTie is the same for a connection on which the app is the client.
func (c *conversation) breakOutboundTie(s sockdiag.Socket, added traffic) bool {
	info := s.Info
	ackDelay := info.SinceReceived - info.SinceAck
	switch {
	case info.Unacked > 0:
		return true
	case ackDelay >= minAckDelay && ackDelay <= maxAckDelay:
		return true // the server has our request, and no response yet
	case added.requests == 0:
		return c.waiting()
	case c.splitsWrites:
		return false // each of its calls gets a bare ACK, so that is no sign
	}
	// Had the response come last, we would have sent a bare ACK for it by now.
	ackedByRequest := added.clientAcks == 0 && info.SinceReceived >= overdueAck
	return (c.waiting() || ackedByRequest) && added.requests >= added.responses && added.serverAcks > 0
}
