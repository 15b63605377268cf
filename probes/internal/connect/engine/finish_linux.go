package engine

import (
	"fmt"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/owntraffic"
)

// finish classifies and counts the attempt in slot, which ended with errno.
func (e *Engine) finish(slot int32, errno unix.Errno) {
	f := &e.flights.slots[slot]
	t := f.target
	if errno == unix.ENOSYS || errno == unix.ENOMEM || errno == unix.ENOBUFS {
		t.Err = fmt.Errorf("connect: %w", errno)
		e.release(slot)
		return
	}
	// Our clock is read before the kernel's: a pause between the two then makes
	// the wait look shorter, never longer.
	e.Pauses.Woke(e.now(), 0)
	o := observation{
		outcome: t.outcomeOf(f.fd, errno), beforeSend: f.beforeSend, afterSend: f.afterSend,
		lastPending: e.drained, seen: e.Pauses.Awake, paused: e.Pauses.Total - f.pausedBefore,
	}
	o.kernel = e.tcpInfo(f.fd)
	if o.outcome != Clean {
		owntraffic.Failed()
	}
	owntraffic.Unanswered(t.address, o.kernel.retransmits+count(o.outcome == TimedOut))
	if o.outcome == Clean && t.Connected() == 0 && t.OnFirstConnect != nil {
		t.OnFirstConnect(localAddress(f.fd))
		e.Pauses.Awake = e.now() // the callback's time must not count as a pause
	}
	result := e.config.Schedule.classify(&o)
	result.Attempt = f.attempt
	e.release(slot)
	t.add(&result)
	if t.hasMore() && t.onlyFails() {
		t.GaveUp = true
		e.Abandon(t)
	}
}

func (t *Target) outcomeOf(fd int, errno unix.Errno) Outcome {
	switch errno {
	case 0:
		if t.connectedToItself(fd) {
			return Refused
		}
		return Clean
	case unix.ECONNRESET, unix.EPIPE: // the handshake completed, and the peer was quick to end it
		return Clean
	case unix.ECONNREFUSED:
		return Refused
	case unix.ETIMEDOUT:
		return TimedOut
	case unix.EADDRNOTAVAIL, unix.EADDRINUSE, unix.EAGAIN:
		if hasRoute(&t.to) {
			return NoPorts
		}
	}
	t.LastFailure = errno
	return Unreachable
}

// connectedToItself catches a connect to a closed local port that happened to
// be given that very port as its source, which TCP lets succeed.
func (t *Target) connectedToItself(fd int) bool {
	mayBeClosed := t.Connected() == 0 || t.Outcomes[Refused] > 0
	return mayBeClosed && localAddress(fd) == t.address
}
