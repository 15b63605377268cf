package waits

import (
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/sockdiag"
)

// A doubt is a reason why a connection that looks idle may have a request open. What comes next on it settles that.
type doubt int

const (
	noDoubt doubt = iota
	// askedAgain is a tie that may be an answer and the next request at once, as from a load generator or a used-up pool.
	askedAgain
	// sessionTickets is the first request after a handshake. A TLS 1.3 server sends its tickets just then, and they
	// look like a quick answer.
	sessionTickets
	// earlyHeaders is any other first request that got data at once. The body may follow.
	earlyHeaders
)

const (
	// A TLS client's handshake and first request take up to openingSegments, and at least openingBytes. The server's
	// side takes less than handshakeBytes.
	openingSegments, openingBytes, handshakeBytes = 5, 300, 16 << 10
	// steadyTies is more ties in a row than a mix of slow and quick requests gives by chance.
	steadyTies = 3
)

// isAckedTie is true of a tie before which the server sent a bare ACK for every request. Linux stops that once the
// server has answered within 40 ms, and acknowledges with the answers from then on. A client that has nothing more to
// ask sends a bare ACK for the last answer.
func isAckedTie(current, added traffic) bool {
	return current.isTie() && added.serverAcks >= added.requests && added.clientAcks < added.responses
}

// doubtAbout judges the latest request of a connection that looks idle.
func (c *conversation) doubtAbout(current traffic, askedAt time.Time) doubt {
	const alwaysAcked = 3 // the first requests, on Linux 5.1 to 5.18
	isFirst := (!c.sampled || askedAt.Sub(c.askedAt) <= maxAckDelay) && current.requests <= openingSegments
	gotDataAtOnce := current.sinceRequest-current.sinceResponse <= maxAckDelay && current.responseBytes < handshakeBytes
	switch {
	case isFirst && gotDataAtOnce && current.requests >= 2 && current.responses >= 2 && current.requestBytes >= openingBytes:
		return sessionTickets
	case isFirst && gotDataAtOnce && !c.old:
		return earlyHeaders
	case c.ackedTies > 0 && current.requests > alwaysAcked:
		return askedAgain
	}
	return noDoubt
}

// wasWaiting reports whether this sample shows that the request in doubt had not been answered.
func (c *conversation) wasWaiting(s sockdiag.Socket, current traffic) bool {
	added := current.since(c.seen)
	switch {
	case c.doubt == askedAgain:
		return added.responses > 0 && c.answerCameFirst(current, added)
	case c.doubt == noDoubt || added.requests > 0:
		return false
	case c.doubt == earlyHeaders:
		return s.State == sockdiag.Closed && added.responseBytes >= heartbeatBytes
	case c.inbound && s.State == sockdiag.Established:
		return false // more data may be a stream's
	}
	// A server closes an idle connection as soon as its client does.
	appIsBusy := c.inbound && s.State == sockdiag.CloseWait && s.Info.SinceAck >= method.SettleTime
	tooLate := c.answersTooLate(s) && s.Info.BytesSent-c.seen.responseBytes >= heartbeatBytes
	return added.responseBytes >= heartbeatBytes || appIsBusy || tooLate
}

// answerCameFirst reports whether an answer came before any new request.
func (c *conversation) answerCameFirst(current, added traffic) bool {
	switch {
	case added.requests == 0:
		return c.ackedTies > 1 // or else the server may just push data
	case !isAckedTie(current, added):
		return added.requests == 1 && current.sinceRequest < current.sinceResponse
	}
	// Had the request in doubt been answered at once, a single new one would have got no bare ACK.
	return added.requests == 1 || added.clientAcks == 0 || c.ackedTies >= steadyTies
}

// doubtfulAge is the age of a request that is in doubt, or 0.
func (c *conversation) doubtfulAge(now time.Time) time.Duration {
	if age := now.Sub(c.askedAt); c.doubt != noDoubt && age < method.LongPoll {
		return age
	}
	return 0
}
