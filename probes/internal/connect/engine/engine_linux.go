package engine

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/pauses"
)

const (
	// longestStep bounds one Step, so that its caller stays responsive and a
	// pause of our process shows as a late wake-up.
	longestStep = 50 * time.Millisecond
	// idleStep is the wait with nothing to do, as while a name is being resolved.
	idleStep = 5 * time.Millisecond
	// sendBatch bounds the connects to one target before answers are read again, so that no answer waits a millisecond.
	sendBatch = 8
	// eventBatch is how many answers one epoll_wait may give.
	eventBatch = 128
	// maxInFlight bounds the kernel memory charged to the pod, at about 3 KiB a socket.
	maxInFlight = 4096
	// When the process is out of file descriptors, we ask for a socket every starvedRetry, and give up after starvedLimit.
	starvedRetry = 10 * time.Millisecond
	starvedLimit = 2 * time.Second
)

// Config holds what is the same for all of an engine's targets.
type Config struct {
	Schedule Schedule
	Timeout  time.Duration
	// HalfOpen resets each connection before the handshake's last ACK.
	HalfOpen bool
}

// An Engine connects to its targets as Step is called. It is not safe for
// concurrent use.
type Engine struct {
	Started time.Time
	Pauses  pauses.Meter
	// HalfOpenDenied is set when the socket options of Config.HalfOpen failed.
	HalfOpenDenied bool

	config   Config
	epoll    int
	targets  []*Target
	turn     int // the target that sends first, in rotation
	flights  flights
	capacity int
	events   [eventBatch]unix.EpollEvent
	// drained is the latest time up to which every answer has been read.
	drained time.Duration
	sentAt  time.Duration // of the latest connect

	tcpInfo func(fd int) tcpInfo
}

// New makes an engine, which must be opened.
func New(config Config) *Engine {
	return &Engine{
		Started: time.Now(), config: config, epoll: -1, Pauses: pauses.Meter{Tolerance: pauses.Scheduling},
		flights: newFlights(), capacity: socketBudget(), tcpInfo: readTCPInfo,
	}
}

// Open readies the engine for Step. After Close it goes on where it stopped.
func (e *Engine) Open() (err error) {
	e.Pauses.Awake = e.now()
	e.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return fmt.Errorf("epoll_create1: %w", err)
	}
	return nil
}

// socketBudget leaves half of the file limit to the rest of the process.
func socketBudget() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return maxInFlight
	}
	return max(int(min(limit.Cur/2, maxInFlight)), 1)
}

// Add starts a target.
func (e *Engine) Add(address netip.AddrPort, plan Plan) *Target {
	t := &Target{Tally: newTally(), Plan: plan, to: newSockaddr(address)}
	t.address = t.to.addrPort()
	e.targets = append(e.targets, t)
	owntraffic.Connecting(t.address, !e.config.HalfOpen)
	return t
}

// Remove abandons and forgets a target.
func (e *Engine) Remove(t *Target) {
	e.Abandon(t)
	e.targets = slices.DeleteFunc(e.targets, func(other *Target) bool { return other == t })
}

// Close abandons every target and releases the engine's descriptor.
func (e *Engine) Close() {
	for _, t := range e.targets {
		e.Abandon(t)
	}
	closeSocket(e.epoll)
	e.epoll = -1
}

// Done reports whether every target is done.
func (e *Engine) Done() bool {
	return !slices.ContainsFunc(e.targets, func(t *Target) bool { return !t.Done() })
}

// Step sends what is due, waits a short while for answers and counts them.
func (e *Engine) Step() {
	for i := range e.targets {
		e.sendDue(e.targets[(e.turn+i)%len(e.targets)])
	}
	e.turn++
	e.collect()
	e.expire()
}

func (e *Engine) now() time.Duration { return time.Since(e.Started) }

// maySend shares the sockets evenly, so that a silent target cannot hold them all.
func (e *Engine) maySend(t *Target) bool {
	return t.maySend() && t.InFlight < max(e.capacity/len(e.targets), 1)
}

func (e *Engine) sendDue(t *Target) {
	for range sendBatch {
		if !e.maySend(t) || t.Plan.Rate > 0 && t.nextAt > e.now() {
			return
		}
		fd, errno := openSocket(t.to.family, unix.SOCK_STREAM)
		if errno != 0 {
			e.noSocket(t, errno)
			return
		}
		t.starvedSince = 0
		if e.config.HalfOpen && !setHalfOpen(fd) {
			e.HalfOpenDenied = true
			owntraffic.Connecting(t.address, true)
		}
		e.send(t, fd)
	}
}

// noSocket handles a failed socket(2). A shortage of descriptors is not the target's fault, so it is retried.
func (e *Engine) noSocket(t *Target, errno unix.Errno) {
	now := e.now()
	if t.starvedSince == 0 || e.flights.count > 0 {
		t.starvedSince = now
	}
	t.nextAt = now + starvedRetry
	shortage := errno == unix.EMFILE || errno == unix.ENFILE || errno == unix.ENOBUFS || errno == unix.ENOMEM
	if !shortage || now-t.starvedSince > starvedLimit {
		t.Err = fmt.Errorf("socket: %w", errno)
	}
}

func (e *Engine) send(t *Target, fd int) {
	f := flight{target: t, fd: fd, attempt: t.Sent, pausedBefore: e.Pauses.Total, beforeSend: e.now()}
	errno := startConnect(fd, &t.to)
	f.afterSend = e.now()
	e.sentAt = f.afterSend
	t.scheduleNext(f.beforeSend)
	t.Sent++
	t.InFlight++
	slot := e.flights.push(f)
	if errno != unix.EINPROGRESS {
		e.finish(slot, errno)
		return
	}
	event := unix.EpollEvent{Events: unix.EPOLLOUT | unix.EPOLLONESHOT, Fd: slot, Pad: e.flights.slots[slot].generation}
	if err := unix.EpollCtl(e.epoll, unix.EPOLL_CTL_ADD, fd, &event); err != nil {
		t.Err = fmt.Errorf("epoll_ctl: %w", err)
		e.release(slot)
	}
}

// untilDue is the time until the next connect must be sent, or the next one times out.
func (e *Engine) untilDue(now time.Duration) time.Duration {
	due := now + longestStep
	if e.Done() {
		due = now + idleStep
	}
	for _, t := range e.targets {
		if e.maySend(t) {
			due = min(due, t.nextAt)
		}
	}
	if slot := e.flights.oldest(); slot != 0 {
		due = min(due, e.flights.slots[slot].afterSend+e.config.Timeout)
	}
	return max(due-now, 0)
}

// collect waits for answers and finishes every attempt that has one.
func (e *Engine) collect() {
	began := e.now()
	wait := e.untilDue(began)
	if e.flights.count == 0 {
		time.Sleep(wait) // cheaper than a system call that blocks: see waitForEvents
		e.Pauses.Woke(e.now(), wait)
		e.drained = began
		return
	}
	if began-e.sentAt < briefWait {
		wait = min(wait, briefWait)
	}
	for {
		n, err := waitForEvents(e.epoll, &e.events, wait)
		e.Pauses.Woke(e.now(), wait)
		wait = 0
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			e.fail(fmt.Errorf("epoll_wait: %w", err))
			return
		}
		for i := range n {
			e.handle(&e.events[i])
		}
		if n < len(e.events) {
			e.drained = began
			return
		}
	}
}

func (e *Engine) handle(event *unix.EpollEvent) {
	f := &e.flights.slots[event.Fd]
	if f.target == nil || f.generation != event.Pad {
		return
	}
	var errno unix.Errno
	if event.Events&unix.EPOLLERR != 0 {
		errno = socketError(f.fd)
	}
	e.finish(event.Fd, errno)
}

// expire times out the attempts that were still unanswered at their deadline. It compares with drained and not with the
// clock, since after a pause of our process an answer may be waiting unread.
func (e *Engine) expire() {
	for slot := e.flights.oldest(); slot != 0; slot = e.flights.oldest() {
		if e.drained-e.flights.slots[slot].afterSend < e.config.Timeout {
			return
		}
		e.finish(slot, unix.ETIMEDOUT)
	}
}

func (e *Engine) fail(err error) {
	for _, t := range e.targets {
		t.Err = err
		e.Abandon(t)
	}
}

// Abandon closes a target's attempts in flight without counting them.
func (e *Engine) Abandon(t *Target) {
	for slot := range e.flights.slots {
		if f := &e.flights.slots[slot]; f.target == t {
			owntraffic.Unanswered(t.address, 1+e.tcpInfo(f.fd).retransmits)
			e.release(int32(slot))
		}
	}
}

func (e *Engine) release(slot int32) {
	f := &e.flights.slots[slot]
	closeSocket(f.fd)
	f.target.InFlight--
	e.flights.remove(slot)
}
