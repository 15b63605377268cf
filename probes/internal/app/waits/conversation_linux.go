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

// conversation follows whose turn it is on one connection, for any protocol of requests and answers.
type conversation struct {
	inbound bool
	// sampled is set once there is a latest sample. before is its Info, and seen its traffic.
	sampled bool
	before  sockdiag.Info
	seen    traffic
	seenAt  time.Time
	// clientLeft is set once the app's client has closed its side.
	clientLeft bool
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
	// extraRequests and extraAnswers count the samples in which one side alone spoke, and out of turn.
	extraRequests, extraAnswers int
	// mayBeReply marks a wait whose request may have been a mere reply to the server.
	mayBeReply bool
	// doubt is set while the connection looks idle and may not be. ackedTies counts the latest samples in a row for
	// which isAckedTie holds.
	doubt     doubt
	ackedTies int
}

// exchange is what happened in a conversation between two samples.
type exchange struct {
	answers int
	// took is the length of the wait that ended, if one surely did.
	took time.Duration
	// overlaps is set for a new sign of several requests at once.
	overlaps bool
}

func (c *conversation) waiting() bool { return !c.waitingSince.IsZero() }

func (c *conversation) looksLikePoll(answeredAt time.Time) bool {
	return c.tiny || c.renewed && answeredAt.Sub(c.askedAt) >= shortestPoll
}

// advance takes the next sample.
func (c *conversation) advance(s sockdiag.Socket, current traffic, now time.Time) exchange {
	added := current.since(c.seen)
	// Data that follows the server's at once may be a reply to it, such as a pong, and not a request.
	prompted := current.responses > 0 && current.sinceResponse-current.sinceRequest <= maxAckDelay
	heartbeat := c.inbound && prompted && added.responses > 0 && added.requestBytes < heartbeatBytes

	c.splitsWrites = c.splitsWrites || heldByNagle(s)

	// An answer whose end Nagle's algorithm holds back has not been given yet.
	clientLast := c.clientSentLast(s, current, added) || c.inbound && heldByNagle(s)
	ended := c.endedBy(added, clientLast, now)
	ended.overlaps = c.noteOutOfTurn(added)
	switch {
	case !clientLast || heartbeat:
		c.waitingSince, c.repeats = time.Time{}, 0
	case added.requests > 0 && (!c.waiting() || added.responses > 0):
		atOnce := current.responses > 0 && current.sinceResponse-current.sinceRequest <= s.Info.MinRTT+renewalGap
		c.renewed = atOnce && (!c.sampled && c.old || ended.took >= shortestPoll) || c.renewed && prompted
		c.waitingSince, c.repeats = now.Add(-current.sinceRequest), 0
		c.mayBeReply = prompted && !c.sampled && current.requests > ackPatternExchanges
	case added.requests > 0:
		c.repeats++
	case !c.waiting() && (!c.inbound || current.isTie()): // a late acknowledgement has settled a tie
		c.waitingSince = now.Add(-current.sinceRequest)
	}
	if added.requests > 0 {
		c.noteRequest(current, added, now)
	}
	if c.waiting() || heartbeat && added.requests > 0 || added.requests == 0 && added.responses > 0 {
		c.doubt = noDoubt
	}
	c.before, c.seen, c.seenAt, c.sampled = s.Info, current, now, true
	return ended
}

func (c *conversation) endedBy(added traffic, clientLast bool, now time.Time) (ended exchange) {
	ended.answers = int(min(added.requests, added.responses))
	if !c.waiting() || added.responses == 0 {
		return ended
	}
	ended.answers = max(ended.answers, 1)
	// If the client sent again before the response, its earlier data may have needed none.
	if !c.mayBeReply && (added.requests == 0 || added.requests == 1 && clientLast) {
		ended.took = now.Add(-added.sinceResponse).Sub(c.waitingSince)
	}
	return ended
}

func (c *conversation) noteRequest(current, added traffic, now time.Time) {
	askedAt := now.Add(-current.sinceRequest)
	c.bulky = added.requestBytes >= bulkBytes
	c.tiny = current.responses > 0 && added.requestBytes < heartbeatBytes*uint64(added.requests)
	c.ackedTies++
	if !isAckedTie(current, added) {
		c.ackedTies = 0
	}
	c.doubt, c.askedAt = c.doubtAbout(current, askedAt), askedAt
}

// oneWay reports whether the client sends without expecting answers, as one that ships logs does.
func (c *conversation) oneWay() bool {
	keepsSending := c.repeats >= 2
	if c.seen.requests < streamRatio*(c.seen.responses+1) {
		return c.seen.responses == 0 && keepsSending
	}
	return keepsSending || c.seen.requestBytes < fullSegmentBytes*uint64(c.seen.requests)
}

func unreadBytes(s sockdiag.Socket) int {
	if s.State == sockdiag.CloseWait {
		return max(s.Unread-1, 0) // the FIN
	}
	return s.Unread
}
