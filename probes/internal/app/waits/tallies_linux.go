package waits

import (
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// growth follows a count from the first sample on.
type growth struct {
	first, last, highest int
	rises                int
}

func (g *growth) add(count int, first bool) {
	if first {
		g.first, g.highest = count, count
	}
	if count > g.highest {
		g.highest = count
		g.rises++
	}
	g.last = count
}

func (g *growth) amount() int { return max(g.last-g.first, 0) }

// listenerTally adds up one listener's Moments.
type listenerTally struct {
	record.Listener
	queued, inProgress mean
	queuedTime         time.Duration
	slowTime, slowest  time.Duration
	pending            growth
	delivery           deliveryTally
}

func (t *listenerTally) add(r *requests, length time.Duration, first bool) {
	t.Unix, t.Foreign = r.unix, r.foreign
	t.UID = int(r.uid)
	t.Queued = max(t.Queued, r.queued)
	t.Unread = max(t.Unread, r.unread)
	t.InProgress = max(t.InProgress, r.inProgress)
	t.Held = max(t.Held, r.held)
	t.OldestQueuedMS = max(t.OldestQueuedMS, run.Millis(r.oldestQueued))
	t.OldestMS = max(t.OldestMS, run.Millis(r.oldest), t.OldestQueuedMS)
	t.queued.add(r.queued, length)
	t.inProgress.add(r.inProgress, length)
	if r.oldestQueued >= method.QueueDelay {
		t.queuedTime += length
	}
	t.Ended += r.ended
	t.Slow += r.slow
	t.Late += r.late
	t.Abandoned += r.abandoned
	t.slowTime += r.slowTime
	if r.slowest > t.slowest {
		t.slowest = r.slowest
		t.Slower++
	}
	t.pending.add(r.pending, first)
	t.delivery.add(r.delivery, first)
}

// severity is a sort key: seconds of waiting, with queueing weighted higher.
func (t *listenerTally) severity() float64 {
	return 10*float64(t.queued) + float64(t.inProgress) + float64(t.Abandoned) + t.delivery.severity()
}

func (t *listenerTally) record(length time.Duration) record.Listener {
	listener := t.Listener
	listener.QueuedMean = t.queued.over(length)
	listener.InProgressMean = t.inProgress.over(length)
	listener.QueuedMS = run.Millis(t.queuedTime)
	listener.SlowMeanMS = run.Millis(t.slowTime / time.Duration(max(t.Slow, 1)))
	listener.Growth, listener.Rises = t.pending.amount(), t.pending.rises
	listener.Delivery = t.delivery.record()
	return listener
}

// peerTally adds up one dependency's Moments.
type peerTally struct {
	record.Dependency
	open, waiting, behind, whileIdle mean
	answerTime                       time.Duration
	delivery                         deliveryTally
}

func (t *peerTally) add(d *dependency, m *Moment, first bool) {
	t.Local = d.local
	t.Proxied = t.Proxied || d.proxied
	t.ProxysOwn = max(t.ProxysOwn, d.proxysOwn)
	t.Connections = max(t.Connections, d.delivery.open-d.proxysOwn)
	t.Waiting = max(t.Waiting, d.waiting)
	t.OldestMS = max(t.OldestMS, run.Millis(d.oldest))
	t.NotReading = max(t.NotReading, d.notReading)
	t.NotReadingMS = max(t.NotReadingMS, run.Millis(d.notReadingFor))
	t.open.add(max(d.delivery.open-d.delivery.closeWait-d.proxysOwn, 0), m.Length)
	t.waiting.add(d.waiting, m.Length)
	t.behind.add(min(d.behind, m.active), m.Length)
	if m.active == 0 {
		t.whileIdle.add(d.waiting, m.Length)
	}
	t.Answers += d.answers
	t.answerTime += d.answerTime
	t.delivery.add(d.delivery, first)
}

func (t *peerTally) severity() float64 {
	return 10*float64(t.behind) + float64(t.waiting) + t.NotReadingMS/100 + t.delivery.severity()
}

func (t *peerTally) record(length, idle time.Duration) record.Dependency {
	peer := t.Dependency
	peer.ConnectionsMean = t.open.over(length)
	peer.WaitingMean = t.waiting.over(length)
	peer.BehindMean = t.behind.over(length)
	if idle >= method.SlowRequest { // a single sample is no mean
		peer.IdleMean = t.whileIdle.over(idle)
	}
	peer.AnswerMeanMS = run.Millis(t.answerTime / time.Duration(max(t.Answers, 1)))
	peer.Delivery = t.delivery.record()
	return peer
}

// deliveryTally adds up how a listener's or a peer's connections carried data.
type deliveryTally struct {
	record.Delivery
	open, closeWait growth
}

func (t *deliveryTally) add(d delivery, first bool) {
	t.Segments += d.segments
	t.Retransmitted += d.lost
	// A tally that starts late has missed the first time of older connections.
	t.Senders = max(t.Senders+d.newSenders, d.senders)
	t.Lossy = max(t.Lossy+d.newLossy, d.lossy)
	t.Overdue += d.overdue
	t.Stuck = max(t.Stuck, d.stuck)
	t.StuckMS = max(t.StuckMS, run.Millis(d.stuckFor))
	t.Open, t.CloseWait = d.open, d.closeWait
	t.open.add(d.open, first)
	t.closeWait.add(d.closeWait, first)
}

func (t *deliveryTally) severity() float64 {
	return 100*float64(t.Stuck) + 10*float64(t.Retransmitted) + float64(t.Overdue+t.CloseWait) + float64(t.Open)/1000
}

func (t *deliveryTally) record() record.Delivery {
	d := t.Delivery
	d.Retransmitted = max(d.Retransmitted, 0)
	// When a server closes the idle connections of a pool, CLOSE_WAIT grows and the pool does not.
	d.Leaked = min(t.closeWait.amount(), t.open.amount())
	d.LeakRises = min(t.closeWait.rises, t.open.rises)
	return d
}
