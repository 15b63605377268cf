package waits

import "podtriage/probes/internal/kernel/sockdiag"

// clientSentLast reports whether the client sent the latest data, so that it now waits for a response.
func (c *conversation) clientSentLast(s sockdiag.Socket, current traffic, newRequests, newResponses uint32) bool {
	switch {
	case current.requestSegments == 0:
		return false
	case current.responseSegments == 0:
		return true
	case current.sinceRequest != current.sinceResponse:
		return current.sinceRequest < current.sinceResponse
	case (newRequests == 0) != (newResponses == 0):
		return newRequests > 0
	case s.State == sockdiag.Closed:
		return false
	case c.inbound:
		return c.breakInboundTie(s, newRequests, newResponses)
	}
	return c.breakOutboundTie(s, newRequests, newResponses)
}

// breakInboundTie decides the order when both sides last sent in the same kernel tick: either a request was answered, or a
// response was followed by the next request. In doubt the connection counts as idle.
func (c *conversation) breakInboundTie(s sockdiag.Socket, newRequests, newResponses uint32) bool {
	info := s.Info
	switch {
	case unreadBytes(s) > 0:
		return true
	case newRequests == 0:
		return c.waiting()
	case info.Unacked > 0 || info.SinceAck < info.SinceReceived && s.State != sockdiag.CloseWait:
		return false // a client with nothing more to ask acknowledges our answer by itself
	case !c.sampled:
		// A client that has acknowledged the earlier answers with its requests would have delayed a bare one.
		neverPaused := newResponses >= 2 && newRequests == newResponses+1 && info.BareAcks <= openingAcks
		return neverPaused || newResponses >= ackPatternExchanges && newRequests > newResponses && info.BareAcks < newResponses/2
	}
	ackedByRequest := info.BareAcks == c.before.BareAcks
	// It has had one answer for each request but the last, however many segments an answer takes.
	segmentsEach := max((info.Sent+info.Received/2)/info.Received, 1)
	return ackedByRequest || c.waiting() && newRequests*segmentsEach >= newResponses
}

// breakOutboundTie is the same for a connection on which the app is the client.
func (c *conversation) breakOutboundTie(s sockdiag.Socket, newRequests, newResponses uint32) bool {
	info := s.Info
	ackDelay := info.SinceReceived - info.SinceAck
	switch {
	case info.Unacked > 0:
		return true
	case ackDelay >= minAckDelay && ackDelay <= maxAckDelay:
		return true // the server has our request, and no response yet
	case newRequests == 0:
		return c.waiting()
	case c.splitsWrites:
		return false // each of its calls gets a bare ACK, so that is no sign
	}
	// Had the response come last, we would have sent a bare ACK for it by now.
	ackedByRequest := info.OwnBareAcks == c.before.OwnBareAcks && info.SinceReceived >= overdueAck
	return (c.waiting() || ackedByRequest) && newRequests >= newResponses && info.BareAcks > c.before.BareAcks
}
