package waits

import (
	"maps"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/owntraffic"
)

// sumRequests adds the inbound connections to their listeners.
func (t *Tracker) sumRequests(m *Moment, seen *sampled) {
	n := t.inbound.weight()
	oldestUnread := map[string]time.Duration{}
	for cookie, c := range t.inbound.connections {
		if ours, local := t.notApps[c.socket.Remote]; local && c.round == t.round {
			c.counted = !ours && !owntraffic.Opened(c.socket.Remote)
		}
		r := m.listeners[c.listener]
		if c.round != t.round {
			if !t.awaitsNotice(c) {
				delete(t.inbound.connections, cookie)
				t.endVanishedRequest(c, r, n)
			}
			continue
		}
		step := t.step(c, seen, n)
		if r == nil || !c.counted {
			continue
		}
		c.addDelivery(&r.delivery, step, n)
		if c.leg == atProxy && c.socket.Inode != 0 {
			continue // the proxy has taken the app's call, and the wait for its answer shows at the peer
		}
		t.recordRequests(c, r, step, n)
		oldestUnread[c.listener] = max(oldestUnread[c.listener], c.addRequest(r, step, n, t.now))
	}
	for listener, idle := range t.inbound.idle {
		m.listeners[listener.String()].delivery.addIdle(idle)
	}
	t.ageQueues(m, oldestUnread, n)
}

func (t *Tracker) recordRequests(c *connection, r *requests, s step, n int) {
	l := t.listenerAccount(c.listener, r)
	t.recorder.addRequests(l, c, s.timing, sample{weight: float64(n)})
	if c.seen.responses > 0 {
		t.recorder.Count(key{&l.account, received}, float64(n)*float64(s.added.requests))
	}
	if s.added.responses > 0 && !c.inLockstep() {
		t.recorder.sequence.addAnswer(&l.account, t.now.Add(-s.added.sinceResponse))
	}
	if s.overlaps {
		t.recorder.Count(key{&l.account, overlaps}, float64(n))
	}
	t.recorder.addInboundState(l, c, float64(n))
	if waited, gaveUp := c.clientGaveUp(); gaveUp {
		t.noteGivenUp(c, r, waited, n)
	}
}

// noteGivenUp counts a client that has left, once.
func (t *Tracker) noteGivenUp(c *connection, r *requests, waited time.Duration, n int) {
	if c.abandoned {
		return
	}
	c.abandoned = true
	r.abandoned += n
	t.recorder.addLatency(&t.listenerAccount(c.listener, r).account, givenUp, 1, waited, float64(n))
	if waited < method.LongPoll {
		t.recorder.longestRequest = max(t.recorder.longestRequest, waited)
	}
}

func (t *Tracker) endVanishedRequest(c *connection, r *requests, n int) {
	wait, known := t.waitAtDisappearance(c)
	if r == nil || !known || c.leg == atProxy {
		return
	}
	r.ended += n
	r.end(wait.length(), n)
	t.recorder.addRequests(t.listenerAccount(c.listener, r), c, timing{carried: wait, poll: c.looksLikePoll(wait.to)},
		sample{weight: float64(n)})
}

// ageQueues counts the age of accepted but unread requests towards the age of their listener's queue.
func (t *Tracker) ageQueues(m *Moment, oldestUnread map[string]time.Duration, n int) {
	for address, r := range m.listeners {
		if r.ended > 0 {
			t.lastAnswer[address] = t.now
		}
		// One unread connection, on a listener that has answered others since, is left alone by design.
		if r.unread > n || t.now.Sub(t.lastAnswer[address]) >= oldestUnread[address] {
			r.oldestQueued = max(r.oldestQueued, oldestUnread[address])
		}
	}
	maps.DeleteFunc(t.lastAnswer, func(address string, _ time.Time) bool { return m.listeners[address] == nil })
}

// recordQueues records each listener's backlog, unless it clears at once. For a Unix socket that is all there is, as it
// shows no single requests.
func (t *Tracker) recordQueues(m *Moment) {
	for address, r := range m.listeners {
		if r.oldestQueued >= method.QueueDelay {
			t.recorder.addState(&t.listenerAccount(address, r).account, queued, float64(r.queued))
		}
	}
}

func (t *Tracker) listenerAccount(address string, r *requests) *listenerAccount {
	l := accountFor(t.recorder.listeners, address)
	l.unix, l.foreign = r.unix, r.foreign
	return l
}

// countActive sets m.active from the busiest listener, since behind a proxy in the pod each request shows on two. It returns
// the age of the oldest request that may be open.
func (m *Moment) countActive() (oldest time.Duration) {
	held := 0
	for _, r := range m.listeners {
		m.active = max(m.active, r.inProgress-r.held)
		held = max(held, r.held)
		oldest = max(oldest, r.oldest, r.oldestInDoubt)
	}
	// Long polls cause no backlog. So if there is one, or nothing else is active, the held requests count as active.
	if m.active == 0 || m.Queued() {
		m.active += held
	}
	return oldest
}
