package waits

import (
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/sockdiag"
)

const (
	// recentHangUp is how long a client's timeout still counts as current.
	recentHangUp = 30 * time.Second
	// No client waits for an answer to bytes that have lain unread for forgottenAfter, and more than
	// maxRequestBytes is an upload that the server reads at its own pace.
	forgottenAfter, maxRequestBytes = time.Minute, 32 << 10
	// overdueAck is longer than Linux delays an acknowledgement, and shorter than it waits to retransmit.
	overdueAck = 80 * time.Millisecond
)

// connection is one established or half-closed connection that is followed from sample to sample.
type connection struct {
	conversation
	socket sockdiag.Socket
	round  int
	// counted is false while the connection may be podtriage's own, or another program's.
	counted              bool
	firstSeen, sampledAt time.Time
	// classifiedCall is the start of the latest call that markBackgroundCall saw, and backgroundCallStart that of a call
	// that began before every open request.
	classifiedCall, backgroundCallStart time.Time
	// countedAnswer is the start of the latest request that was counted as answered.
	countedAnswer time.Time
	// resentAtRest is Info.Resent at the latest sample with nothing in flight.
	resentAtRest uint32
	leg          leg

	listener string
	// unreadSince is when the bytes arrived that the app has not begun to read. readBytes is how much it had read by then.
	unreadSince time.Time
	readBytes   uint64

	abandoned, sent, lost bool // each is counted once
}

// step is what a connection did since the sample before, whose Info was before.
type step struct {
	exchange
	timing
	before         sockdiag.Info
	added          traffic
	segments, lost int64
}

func (c *connection) step(now time.Time) step {
	earlier := c.sampledAt
	c.sampledAt = now
	if c.socket.Coarse {
		return step{} // nothing tells which side sent last
	}
	info := c.socket.Info
	current, farewell := c.trafficIn(c.socket, now)
	c.socket.Unread = max(c.socket.Unread-int(farewell), 0)
	provedOpen := c.wasWaiting(c.socket, current)
	if provedOpen {
		c.waitingSince, c.mayBeReply = c.askedAt, false
	}
	was := c.conversation
	s := step{exchange: c.advance(c.socket, current, now), before: was.before, added: current.since(was.seen)}
	if c.old && !was.sampled {
		return step{before: info}
	}
	s.timing = timingOf(&was, &c.conversation, earlier, now, c.socket.State == sockdiag.Closed)
	s.recounted = provedOpen && c.countedAnswer.Equal(was.askedAt)
	if s.last != (span{}) {
		c.countedAnswer = c.askedAt
	}
	s.segments = int64(info.Sent - s.before.Sent)
	s.lost = int64(info.Resent) - int64(s.before.Resent) // it falls when a copy turns out to be needless
	if c.answerWasLost(s.before) {
		s.lost++
	}
	return s
}

// addDelivery counts the connection n times, as it may stand for others that are not followed.
func (c *connection) addDelivery(d *delivery, s step, n int) {
	socket, info := c.socket, c.socket.Info
	d.open += n
	owesAnswer := c.inbound && c.waiting()
	if socket.State == sockdiag.CloseWait && !owesAnswer {
		d.closeWait += n
	}
	if info.Unacked > 0 && socket.Retransmits >= method.StuckRetransmits {
		d.stuck += n
		// Each wait is twice the one before, so all the earlier ones add up to about this one.
		d.stuckFor = max(d.stuckFor, min(info.SinceAck, 2*info.RTO-socket.Expires))
		return
	}
	if c.overdue() {
		d.overdue += n
	}
	c.addSegments(d, s, n)
}

func (c *connection) addSegments(d *delivery, s step, n int) {
	d.segments += s.segments * int64(n)
	d.lost += s.lost * int64(n)
	if s.segments > 0 {
		d.senders += n
	}
	if s.lost > 0 {
		d.lossy += n
	}
	if s.segments > 0 && !c.sent {
		c.sent = true
		d.newSenders += n
	}
	if s.lost > 0 && !c.lost {
		c.lost = true
		d.newLossy += n
	}
}

// overdue reports whether the connection waits for the network, and not for the program at its other end.
func (c *connection) overdue() bool {
	info := c.socket.Info
	return info.Unacked > 0 && (c.socket.Retransmits > 0 || min(info.SinceSent, info.SinceAck) > overdueAck+2*info.RTT)
}

// addRequest counts an inbound connection. It gives the age of its unread request, if it has one.
func (c *connection) addRequest(r *requests, s step, n int, now time.Time) (unreadFor time.Duration) {
	r.ended += s.answers * n
	r.end(s.took, n)
	c.noteReading(now)
	age := now.Sub(c.waitingSince)
	switch {
	case c.socket.Inode == 0: // not accepted yet
		age = c.socket.Info.SinceReceived
		if c.socket.Coarse {
			age = now.Sub(c.firstSeen)
		}
		r.queued += n
		r.oldestQueued = max(r.oldestQueued, age)
	case !c.waiting() || c.oneWay():
		r.oldestInDoubt = max(r.oldestInDoubt, c.doubtfulAge(now))
		return 0
	case !c.unreadSince.IsZero():
		unreadFor = now.Sub(c.unreadSince)
		if unreadFor > forgottenAfter {
			return 0
		}
		r.queued += n
		r.unread += n
	default:
		r.inProgress += n
		r.oldest = max(r.oldest, age)
		if age >= method.LongPoll && c.socket.State == sockdiag.Established {
			r.held += n
		}
	}
	if age >= method.SlowRequest {
		r.pending += n
	}
	return unreadFor
}

// clientGaveUp reports whether the client timed out and closed, and after how long. The time of its FIN is taken from the
// last ACK, as a FIN carries one.
func (c *connection) clientGaveUp() (waited time.Duration, gaveUp bool) {
	info := c.socket.Info
	waited = c.seen.sinceRequest - info.SinceAck
	return waited, c.waiting() && c.socket.State == sockdiag.CloseWait && waited >= method.Patience && info.SinceAck <= recentHangUp
}

// noteReading tracks how long a request has sat in the receive buffer without the app reading any of it.
func (c *connection) noteReading(now time.Time) {
	unread := unreadBytes(c.socket)
	read := c.socket.Info.BytesReceived - uint64(c.socket.Unread)
	switch {
	case unread == 0 || unread > maxRequestBytes:
		c.unreadSince = time.Time{}
	case c.unreadSince.IsZero() || read != c.readBytes:
		c.unreadSince = now.Add(-c.socket.Info.SinceReceived)
	}
	c.readBytes = read
}

// addWait counts an outbound connection. oldestRequest bounds the waits that a request can have begun.
func (c *connection) addWait(d *dependency, s step, n int, now time.Time, oldestRequest time.Duration) {
	d.addAnswer(s.took, n)
	info := c.socket.Info
	switch {
	case c.socket.State != sockdiag.Established:
	case windowIsClosed(c.socket) && info.SinceSent >= method.SlowRequest:
		d.notReading += n
		d.notReadingFor = max(d.notReadingFor, info.SinceSent)
	case c.waiting() && !c.overdue() && !c.oneWay():
		age := now.Sub(c.waitingSince)
		d.waiting += n
		d.oldest = max(d.oldest, age)
		if age <= oldestRequest+minAckDelay {
			d.behind += n
		}
	}
}
