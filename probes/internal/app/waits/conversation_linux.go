package waits

import (
	"time"

	"podtriage/probes/internal/kernel/sockdiag"
)

const (
	// Linux delays an ACK by 40 to 200 ms when it has no data to send with it.
	minAckDelay, maxAckDelay = 20 * time.Millisecond, 250 * time.Millisecond
	// heartbeatBytes holds a WebSocket pong or an HTTP/2 control frame with TLS around it, and no HTTP request.
	heartbeatBytes = 64
	// A client that has sent streamRatio times as many segments as it got is sending a stream, unless
	// they are the full segments of one upload.
	streamRatio, fullSegmentBytes = 8, 1000
	// renewalGap is the time that a client needs to send its next long poll.
	renewalGap = 12 * time.Millisecond
	bulkBytes  = 8 << 10
	// ackPatternExchanges is enough to tell how a client acknowledges answers.
	ackPatternExchanges = 8
	// openingAcks is the segments with no data that a client sends at first: two of the handshake, and one for the first answer.
	openingAcks = 3
)

// traffic is a connection's tcp_info counters as requests and responses, whichever side the app is on.
type traffic struct {
	requestSegments, responseSegments uint32 // segments
	requestBytes, responseBytes       uint64
	sinceRequest, sinceResponse       time.Duration
}

func trafficOf(info sockdiag.Info, inbound bool) traffic {
	sent := info.Sent - min(info.Resent, max(info.Sent, 1)-1) // retransmits carry no new data
	if inbound {
		return traffic{info.Received, sent, info.BytesReceived, info.BytesSent, info.SinceReceived, info.SinceSent}
	}
	return traffic{sent, info.Received, info.BytesSent, info.BytesReceived, info.SinceSent, info.SinceReceived}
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
	// bulky marks a request that is large enough to be only a part of an upload.
	bulky bool
	// splitsWrites is set once a write was seen to wait for the ACK of the one before.
	splitsWrites bool
	// repeats counts the samples in which the client sent more with no response in between.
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
	current := trafficOf(s.Info, c.inbound)
	earlier := trafficOf(c.before, c.inbound)
	newRequests := current.requestSegments - min(earlier.requestSegments, current.requestSegments)
	newResponses := current.responseSegments - min(earlier.responseSegments, current.responseSegments)
	// Data that follows the server's at once may be a reply to it, such as a pong, and not a request.
	prompted := current.responseSegments > 0 && current.sinceResponse-current.sinceRequest <= maxAckDelay
	heartbeat := c.inbound && prompted && newResponses > 0 && current.requestBytes-earlier.requestBytes < heartbeatBytes

	c.splitsWrites = c.splitsWrites || heldByNagle(s)

	var ended exchange
	// An answer whose end Nagle's algorithm holds back has not been given yet.
	clientLast := c.clientSentLast(s, current, newRequests, newResponses) || c.inbound && heldByNagle(s)
	if newResponses > 0 {
		ended.answers = int(min(newRequests, newResponses))
	}
	if c.waiting() && newResponses > 0 {
		ended.answers = max(ended.answers, 1)
		// If the client sent again before the response, its earlier data may have needed none.
		if !c.doubtful && (newRequests == 0 || newRequests == 1 && clientLast) {
			ended.took = now.Add(-current.sinceResponse).Sub(c.waitingSince)
		}
	}

	switch {
	case !clientLast || heartbeat:
		c.waitingSince, c.repeats = time.Time{}, 0
	case newRequests > 0 && (!c.waiting() || newResponses > 0):
		atOnce := current.responseSegments > 0 && current.sinceResponse-current.sinceRequest <= s.Info.MinRTT+renewalGap
		c.renewed = atOnce && (!c.sampled && c.old || ended.took >= shortestPoll) || c.renewed && prompted
		c.waitingSince, c.repeats = now.Add(-current.sinceRequest), 0
		c.doubtful = prompted && !c.sampled && current.requestSegments > ackPatternExchanges
	case newRequests > 0:
		c.repeats++
	case !c.waiting() && !c.inbound: // a late acknowledgement has settled a tie
		c.waitingSince = now.Add(-current.sinceRequest)
	}
	if newRequests > 0 {
		c.askedAt = now.Add(-current.sinceRequest)
		c.bulky = current.requestBytes-earlier.requestBytes >= bulkBytes
		c.tiny = current.responseSegments > 0 && current.requestBytes-earlier.requestBytes < heartbeatBytes*uint64(newRequests)
	}
	c.before, c.sampled = s.Info, true
	return ended
}

// oneWay reports whether the client sends without expecting answers, as one that ships logs does.
func (c *conversation) oneWay() bool {
	current := trafficOf(c.before, c.inbound)
	keepsSending := c.repeats >= 2
	if current.requestSegments < streamRatio*(current.responseSegments+1) {
		return current.responseSegments == 0 && keepsSending
	}
	return keepsSending || current.requestBytes < fullSegmentBytes*uint64(current.requestSegments)
}

func unreadBytes(s sockdiag.Socket) int {
	if s.State == sockdiag.CloseWait {
		return max(s.Unread-1, 0) // the FIN
	}
	return s.Unread
}
