package waits

import (
	"time"

	"podtriage/probes/internal/kernel/sockdiag"
)

const (
	// A side that has data and nothing to say acknowledges it after 40 to 200 ms.
	minAckDelay, maxAckDelay = 20 * time.Millisecond, 250 * time.Millisecond
	// heartbeatBytes holds a WebSocket pong or an HTTP/2 control frame with TLS around it, and no HTTP request.
	heartbeatBytes = 64
	// A client that has sent streamRatio times as many segments as it got is sending a stream, unless
	// they are the full segments of one upload.
	streamRatio, fullSegmentBytes = 8, 1000
	// renewalGap is the time that a client needs to send its next long poll.
	renewalGap = 12 * time.Millisecond
	bulkBytes  = 8 << 10
	// habitExchanges is enough to tell how a client acknowledges answers.
	habitExchanges = 8
	// openingAcks is the segments with no data that a client sends at first: two of the handshake, and one for the first answer.
	openingAcks = 3
)

// speech is what the two sides of a connection have said, whichever of them is ours.
type speech struct {
	asked, answered           uint32 // segments
	askedBytes, answeredBytes uint64
	sinceAsked, sinceAnswered time.Duration
}

func speechOf(info sockdiag.Info, inbound bool) speech {
	sent := info.Sent - min(info.Resent, max(info.Sent, 1)-1) // a retransmit says nothing new
	if inbound {
		return speech{info.Received, sent, info.BytesReceived, info.BytesSent, info.SinceReceived, info.SinceSent}
	}
	return speech{sent, info.Received, info.BytesSent, info.BytesReceived, info.SinceSent, info.SinceReceived}
}

// conversation follows whose turn it is on one connection, for any protocol of requests and answers.
type conversation struct {
	inbound bool
	sampled bool // before is set
	before  sockdiag.Info
	// old is set if it was open before its first sample, so that its counters hold an unknown past.
	old bool

	// waitingSince is when the client sent the request that is still unanswered, or zero.
	waitingSince time.Time
	// askedAt is when it last added to that request, which is when the server's time begins.
	askedAt time.Time
	// tiny marks a request too short for HTTP, and renewed one that followed at once on the answer to a long wait.
	tiny, renewed bool
	// bulky marks one that is large enough to be only a part of an upload.
	bulky bool
	// splitsWrites is set once a write was seen to wait for the ACK of the one before.
	splitsWrites bool
	// repeats is the samples at which the client had spoken again with no answer in between.
	repeats int
	// doubtful marks a wait whose request may have been a mere reply to the server.
	doubtful bool
}

// exchange is what happened in a conversation between two samples.
type exchange struct {
	answers int
	// took is the length of the wait that ended, if one surely did.
	took time.Duration
}

func (c *conversation) waiting() bool { return !c.waitingSince.IsZero() }

func (c *conversation) looksLikePoll(answeredAt time.Time) bool {
	return c.tiny || c.renewed && answeredAt.Sub(c.askedAt) >= shortestPoll
}

// advance takes the next sample.
func (c *conversation) advance(s sockdiag.Socket, now time.Time) exchange {
	said := speechOf(s.Info, c.inbound)
	earlier := speechOf(c.before, c.inbound)
	asks := said.asked - min(earlier.asked, said.asked)
	answers := said.answered - min(earlier.answered, said.answered)
	// A request that follows at once on the server's words may be a reply to them.
	prompted := said.answered > 0 && said.sinceAnswered-said.sinceAsked <= maxAckDelay
	heartbeat := c.inbound && prompted && answers > 0 && said.askedBytes-earlier.askedBytes < heartbeatBytes

	c.splitsWrites = c.splitsWrites || heldByNagle(s)

	var ended exchange
	// An answer whose end Nagle's algorithm holds back has not been given yet.
	clientLast := c.clientSpokeLast(s, said, asks, answers) || c.inbound && heldByNagle(s)
	if answers > 0 {
		ended.answers = int(min(asks, answers))
	}
	if c.waiting() && answers > 0 {
		ended.answers = max(ended.answers, 1)
		// If the client spoke again before the answer, its earlier words may have needed none.
		if !c.doubtful && (asks == 0 || asks == 1 && clientLast) {
			ended.took = now.Add(-said.sinceAnswered).Sub(c.waitingSince)
		}
	}

	switch {
	case !clientLast || heartbeat:
		c.waitingSince, c.repeats = time.Time{}, 0
	case asks > 0 && (!c.waiting() || answers > 0):
		atOnce := said.answered > 0 && said.sinceAnswered-said.sinceAsked <= s.Info.MinRTT+renewalGap
		c.renewed = atOnce && (!c.sampled && c.old || ended.took >= shortestPoll) || c.renewed && prompted
		c.waitingSince, c.repeats = now.Add(-said.sinceAsked), 0
		c.doubtful = prompted && !c.sampled && said.asked > habitExchanges
	case asks > 0:
		c.repeats++
	case !c.waiting() && !c.inbound: // a late acknowledgement has settled a tie
		c.waitingSince = now.Add(-said.sinceAsked)
	}
	if asks > 0 {
		c.askedAt = now.Add(-said.sinceAsked)
		c.bulky = said.askedBytes-earlier.askedBytes >= bulkBytes
		c.tiny = said.answered > 0 && said.askedBytes-earlier.askedBytes < heartbeatBytes*uint64(asks)
	}
	c.before, c.sampled = s.Info, true
	return ended
}

func (c *conversation) clientSpokeLast(s sockdiag.Socket, said speech, asks, answers uint32) bool {
	switch {
	case said.asked == 0:
		return false
	case said.answered == 0:
		return true
	case said.sinceAsked != said.sinceAnswered:
		return said.sinceAsked < said.sinceAnswered
	case (asks == 0) != (answers == 0):
		return asks > 0
	case s.State == sockdiag.Closed:
		return false
	case c.inbound:
		return c.breakInboundTie(s, asks, answers)
	}
	return c.breakOutboundTie(s, asks, answers)
}

// breakInboundTie decides between a request and its answer in one tick of the kernel's clock, and
// an answer and the next request. In doubt the connection is idle.
func (c *conversation) breakInboundTie(s sockdiag.Socket, asks, answers uint32) bool {
	info := s.Info
	switch {
	case unreadBytes(s) > 0:
		return true
	case asks == 0:
		return c.waiting()
	case info.Unacked > 0 || info.SinceAck < info.SinceReceived && s.State != sockdiag.CloseWait:
		return false // a client with nothing more to ask acknowledges our answer by itself
	case !c.sampled:
		// A client that has acknowledged the earlier answers with its requests would have delayed a bare one.
		neverPaused := answers >= 2 && asks == answers+1 && info.BareAcks <= openingAcks
		return neverPaused || answers >= habitExchanges && asks > answers && info.BareAcks < answers/2
	}
	ackedByRequest := info.BareAcks == c.before.BareAcks
	// It has had one answer for each request but the last, however many segments an answer takes.
	segmentsEach := max((info.Sent+info.Received/2)/info.Received, 1)
	return ackedByRequest || c.waiting() && asks*segmentsEach >= answers
}

// breakOutboundTie is the same for a connection on which the app is the client.
func (c *conversation) breakOutboundTie(s sockdiag.Socket, asks, answers uint32) bool {
	info := s.Info
	ackDelay := info.SinceReceived - info.SinceAck
	switch {
	case info.Unacked > 0:
		return true
	case ackDelay >= minAckDelay && ackDelay <= maxAckDelay:
		return true // the server has our request, and nothing to say yet
	case asks == 0:
		return c.waiting()
	case c.splitsWrites:
		return false // each of its calls gets a bare ACK, so that is no sign
	}
	// Had the answer been the last word, we would have acknowledged it by itself by now.
	ackedByRequest := info.OwnBareAcks == c.before.OwnBareAcks && info.SinceReceived >= overdueAck
	return (c.waiting() || ackedByRequest) && asks >= answers && info.BareAcks > c.before.BareAcks
}

// oneWay reports whether the client sends without expecting answers, as one that ships logs does.
func (c *conversation) oneWay() bool {
	said := speechOf(c.before, c.inbound)
	keepsSending := c.repeats >= 2
	if said.asked < streamRatio*(said.answered+1) {
		return said.answered == 0 && keepsSending
	}
	return keepsSending || said.askedBytes < fullSegmentBytes*uint64(said.asked)
}

func unreadBytes(s sockdiag.Socket) int {
	if s.State == sockdiag.CloseWait {
		return max(s.Unread-1, 0) // the FIN
	}
	return s.Unread
}
