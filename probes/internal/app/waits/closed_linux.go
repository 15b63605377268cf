package waits

import (
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/sockdiag"
)

const (
	// noticeDelay is how long after its last data a connection's notice may come: the kernel keeps
	// a socket until its FIN is acknowledged.
	noticeDelay = 400 * time.Millisecond
	// maxClosed bounds the batches that wait for a listing.
	maxClosed = 256
)

// Closed is a batch of the kernel's close notices.
type Closed struct {
	Sockets []sockdiag.Socket
	// They were sent at about At. Each stands for Weight connections that closed since From.
	From, At time.Time
	Weight   float64
}

// AddClosed keeps notices for the end of the next listing.
func (t *Tracker) AddClosed(batch Closed) {
	if len(t.closed) < maxClosed {
		t.closed = append(t.closed, batch)
	}
}

// ExpectNotices says whether a connection that goes away will be followed by its notice.
func (t *Tracker) ExpectNotices(expected bool) { t.expectsNotices = expected }

// awaitsNotice reports whether a connection that is no longer listed should be kept a little longer.
func (t *Tracker) awaitsNotice(c *connection) bool {
	return t.expectsNotices && t.now.Sub(c.sampledAt) < t.now.Sub(t.last)+noticeDelay
}

// sumClosed treats each close notice as the final sample of its connection, which may also be the first.
func (t *Tracker) sumClosed(m *Moment, seen *sampled) {
	for _, batch := range t.closed {
		for _, s := range batch.Sockets {
			if c, of := t.closedConnection(s, batch); c != nil {
				t.sumClosedConnection(m, seen, c, batch.At, of)
			}
		}
	}
	t.closed = nil
}

// closedConnection is nil for one that is not the app's, or that carried nothing.
func (t *Tracker) closedConnection(s sockdiag.Socket, batch Closed) (*connection, sample) {
	for _, set := range []*subset{&t.inbound, &t.outbound} {
		if c := set.connections[s.Cookie]; c != nil {
			delete(set.connections, s.Cookie)
			c.socket.State, c.socket.Info = s.State, s.Info // its addresses may have been cleared
			c.socket.Unread, c.socket.Retransmits = 0, 0
			return c, sample{weight: float64(set.weight())}
		}
	}
	empty := s.Info.Sent+s.Info.Received == 0
	if s.Remote.Port() == 0 && empty && !t.OnHost && !s.Remote.Addr().IsUnspecified() && !owntraffic.TriedHost(s.Remote.Addr()) {
		t.recorder.Count(key{accountFor(t.recorder.refusers, s.Remote.Addr()), resets}, batch.Weight)
	}
	redirected := s.Local.Addr().IsLoopback() && !s.Remote.Addr().IsLoopback()
	if empty || s.Remote.Port() == 0 || redirected || owntraffic.Opened(s.Local) || owntraffic.Opened(s.Remote) {
		return nil, sample{}
	}
	c := &connection{socket: s, counted: true, firstSeen: batch.At, sampledAt: batch.From}
	c.old = t.mayPredateSampling(s)
	if listener, inbound := t.listenerOf(s.Local); inbound {
		c.inbound, c.listener = true, listener.String()
	} else if t.OnHost && t.recorder.peers[s.Remote] == nil { // a notice does not say whose the socket was
		return nil, sample{}
	}
	of := sample{weight: batch.Weight}
	if batch.Weight > 1 {
		of.over = span{batch.From, batch.At}
	}
	return c, of
}

func (t *Tracker) sumClosedConnection(m *Moment, seen *sampled, c *connection, at time.Time, of sample) {
	wasSampled := c.sampled
	step := c.step(at)
	n := int(of.weight + 0.5)
	seen.segments += step.segments * int64(n)
	seen.lost += step.lost * int64(n)
	wait := span{c.askedAt, at}
	gaveUp := c.waiting() && !c.oneWay() && !c.mayBeReply && wait.length() >= method.Patience
	mayHaveGivenUp := c.doubt == sessionTickets && c.doubtfulAge(at) >= method.Patience

	if r := m.listeners[c.listener]; c.inbound && r != nil && c.counted && c.leg != atProxy {
		l := t.listenerAccount(c.listener, r)
		c.addSegments(&r.delivery, step, n)
		t.recorder.addRequests(l, c, step.timing, of)
		if wasSampled {
			r.ended += step.answers * n
			r.end(step.took, n)
		}
		switch {
		case gaveUp && !c.tiny:
			t.recorder.addUnanswered(l, wait, of)
			t.noteGivenUp(c, r, wait.length(), n)
		case mayHaveGivenUp && c.clientLeft:
			t.recorder.addUnconfirmed(&l.account, wait, of)
			t.recorder.longestRequest = max(t.recorder.longestRequest, wait.length())
		case c.socket.Info.Sent == 0 && c.socket.Info.Received > 0 && !c.abandoned:
			t.recorder.Count(key{&l.account, dropped}, of.weight)
		}
	}
	if d := t.dependencyOf(m, c); d != nil {
		p := t.peerAccount(c, d)
		if c.leg != toProxy {
			c.addSegments(&d.delivery, step, n)
		}
		t.recordCalls(p, c, step, !wasSampled, of)
		d.addAnswer(step.took, n)
		switch {
		case c.leg == pastProxy:
		case gaveUp:
			t.recorder.addSpan(&p.account, c.columnOfCall(wait, method.LongPoll), wait, of)
			t.recorder.addLatency(&p.account, givenUp, 1, wait.length(), of.weight)
		case mayHaveGivenUp:
			t.recorder.addUnconfirmed(&p.account, wait, of)
		case wasReset(c.socket.Info):
			t.recorder.Count(key{&p.account, resets}, of.weight)
		}
	}
}

// wasReset reports whether a connection ended with no answer, and with no FIN of ours acknowledged.
func wasReset(info sockdiag.Info) bool {
	const synAndFIN = 2
	return info.Sent > 0 && info.Received == 0 && info.BytesAcked < info.BytesSent+synAndFIN
}
