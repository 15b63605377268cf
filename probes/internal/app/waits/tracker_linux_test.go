package waits

import (
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/record"
)

// pair is one real connection on loopback. The test speaks for both ends, and so knows who waits.
type pair struct {
	t              *testing.T
	address        netip.AddrPort
	listener       net.Listener
	client, server net.Conn
	tracker        *Tracker
}

const request = "GET /a/path/that/is/long/enough/to/be/no/heartbeat HTTP/1.1\r\nHost: example.test\r\n\r\n"

func noFacts(netip.AddrPort) (string, bool) { return "", false }

func newPair(t *testing.T) *pair {
	t.Helper()
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	p := &pair{t: t, listener: listener, address: netip.MustParseAddrPort(listener.Addr().String()), tracker: New(method.DefaultSlow)}
	p.sample()
	p.client, err = net.Dial("tcp", p.address.String())
	p.must(err)
	t.Cleanup(func() { p.client.Close() })
	return p
}

func (p *pair) must(err error) {
	p.t.Helper()
	must(p.t, err)
}

func (p *pair) accept() {
	var err error
	p.server, err = p.listener.Accept()
	p.must(err)
	p.t.Cleanup(func() { p.server.Close() })
}

func (p *pair) send(from net.Conn, text string) {
	_, err := io.WriteString(from, text)
	p.must(err)
}

func (p *pair) say(from, to net.Conn, text string) {
	p.send(from, text)
	_, err := io.ReadFull(to, make([]byte, len(text)))
	p.must(err)
}

func (p *pair) exchange(times int) {
	for range times {
		p.say(p.client, p.server, request)
		p.say(p.server, p.client, "ok")
	}
}

// sample gives the record of one listing.
func (p *pair) sample() (record.Listener, record.Dependency) {
	p.tracker.Begin(time.Now())
	lister := sockdiag.Lister{Details: true}
	p.must(lister.Each(p.t.Context(), sockdiag.Listen|sockdiag.Established|sockdiag.CloseWait, func(s sockdiag.Socket) {
		switch {
		case s.State == sockdiag.Listen && s.Local == p.address:
			p.tracker.AddListener(s.Local, false)
		case s.Local == p.address:
			p.tracker.AddInbound(s)
		case s.Remote == p.address:
			p.tracker.AddOutbound(s, true)
		}
	}))
	var tally Tally
	tally.Add(p.tracker.End(nil))
	waits := tally.Record(noFacts)
	return waits.Listeners[0], append(waits.Dependencies, record.Dependency{})[0]
}

// want checks both ends, once any delayed acknowledgement has gone.
func (p *pair) want(inProgress, waiting int) {
	p.t.Helper()
	time.Sleep(maxAckDelay)
	listener, peer := p.sample()
	if listener.InProgress != inProgress || listener.Queued != 0 || peer.Waiting != waiting {
		p.t.Errorf("want %d in progress and %d waiting, got\n%+v\n%+v", inProgress, waiting, listener, peer)
	}
}

func TestARequestIsQueuedThenInProgressThenOver(t *testing.T) {
	p := newPair(t)
	p.send(p.client, request)
	if listener, _ := p.sample(); listener.Queued != 1 || listener.Unread != 0 {
		t.Errorf("before accept: %+v", listener)
	}
	p.accept()
	if listener, _ := p.sample(); listener.Queued != 1 || listener.Unread != 1 {
		t.Errorf("before the read: %+v", listener)
	}
	_, err := io.ReadFull(p.server, make([]byte, len(request)))
	p.must(err)
	p.want(1, 1)
	p.want(1, 1)
	p.say(p.server, p.client, "ok")
	if listener, peer := p.sample(); listener.Slow != 1 || listener.InProgress != 0 || peer.Answers != 1 || peer.AnswerMeanMS < 490 {
		t.Errorf("after an answer that took over 500 ms:\n%+v\n%+v", listener, peer)
	}
}

// On loopback an answer and the next request share a tick of the kernel's clock, in either order.
func TestTiesAreBroken(t *testing.T) {
	t.Run("idle", func(t *testing.T) {
		p := newPair(t)
		p.accept()
		for _, times := range []int{1, 50, 1} {
			p.exchange(times)
			p.want(0, 0)
		}
	})
	t.Run("idle after a short login", func(t *testing.T) {
		p := newPair(t)
		p.accept()
		p.exchange(2)
		p.want(0, 0)
	})
	t.Run("waiting", func(t *testing.T) {
		p := newPair(t)
		p.accept()
		p.exchange(50)
		p.say(p.client, p.server, request)
		p.want(1, 1)
	})
	// A server that has been slow acknowledges at once, which hides the usual sign of a wait.
	t.Run("a used-up pool, first seen at a tie", func(t *testing.T) {
		p := newPair(t)
		p.accept()
		p.say(p.client, p.server, request)
		answerAndAskAgain := func() {
			p.say(p.server, p.client, "ok")
			p.say(p.client, p.server, request)
		}
		for range 2 {
			time.Sleep(maxAckDelay)
			answerAndAskAgain()
		}
		time.Sleep(maxAckDelay)
		p.tracker = New(method.DefaultSlow)
		p.sample()
		answerAndAskAgain()
		p.want(1, 1)
	})
}

func TestAHeartbeatIsNoRequest(t *testing.T) {
	p := newPair(t)
	p.accept()
	p.exchange(1)
	p.sample()
	p.say(p.server, p.client, "ping")
	time.Sleep(minAckDelay)
	p.say(p.client, p.server, "pong")
	if listener, _ := p.sample(); listener.InProgress != 0 {
		t.Errorf("%+v", listener)
	}
}

func TestAOneWaySenderWaitsForNothing(t *testing.T) {
	p := newPair(t)
	p.accept()
	for range 2 * streamRatio {
		p.say(p.client, p.server, "a line of a log\n")
	}
	p.want(0, 0)
}

func TestOnlyAClientThatHadWaitedGaveUp(t *testing.T) {
	p := newPair(t)
	p.accept()
	p.say(p.client, p.server, request)
	time.Sleep(time.Second)
	p.must(p.client.Close())
	for _, want := range []int{1, 0} { // it is counted once
		if listener, _ := p.sample(); listener.Abandoned != want {
			t.Errorf("want %d abandoned: %+v", want, listener)
		}
	}
}

func TestAConnectAndCloseIsNoRequest(t *testing.T) {
	p := newPair(t)
	p.accept()
	time.Sleep(time.Second)
	p.must(p.client.Close())
	if listener, _ := p.sample(); listener.Abandoned != 0 || listener.Queued != 0 || listener.Delivery.CloseWait != 1 {
		t.Errorf("%+v", listener)
	}
}

func TestOnlyAConnectionWithDataAndNoAnswerIsDropped(t *testing.T) {
	address := netip.MustParseAddrPort("127.0.0.1:80")
	closed := func(port uint16, info sockdiag.Info) sockdiag.Socket {
		return sockdiag.Socket{Local: address, Remote: netip.AddrPortFrom(address.Addr(), port), Cookie: uint64(port), Info: info}
	}
	tracker, start := New(method.DefaultSlow), time.Now()
	for second := range 3 {
		now := start.Add(time.Duration(second) * time.Second)
		tracker.Begin(now)
		tracker.AddListener(address, false)
		tracker.AddClosed(Closed{From: now, At: now, Weight: 1, Sockets: []sockdiag.Socket{
			closed(1000, sockdiag.Info{}),
			closed(1001, sockdiag.Info{Received: 1, BytesReceived: uint64(len(request))}),
			closed(1002, sockdiag.Info{Received: 1, BytesReceived: uint64(len(request)), Sent: 1, BytesSent: 2}),
		}})
		tracker.End(nil)
	}
	if listener := tracker.Slices(start, noFacts, nil).Listeners[0]; listener.Dropped != 2 || listener.Answered.Count != 2 {
		t.Errorf("want one of each for every listing after the first: %+v", listener)
	}
}

// crowd lists so many idle connections, and so many with a request that has waited for a second.
func crowd(idle, waiting int) (*Tracker, *record.Waits) {
	address := netip.MustParseAddrPort("127.0.0.1:80")
	tracker := New(method.DefaultSlow)
	tracker.Begin(time.Now())
	tracker.AddListener(address, false)
	for cookie := range idle + waiting {
		s := sockdiag.Socket{State: sockdiag.Established, Local: address, Cookie: uint64(cookie), Inode: 1}
		if cookie >= idle {
			s.Info = sockdiag.Info{Received: 1, BytesReceived: uint64(len(request)), SinceReceived: time.Second}
		}
		tracker.AddInbound(s)
	}
	var tally Tally
	tally.Add(tracker.End(nil))
	return tracker, tally.Record(noFacts)
}

func TestIdleConnectionsHideNoBusyOne(t *testing.T) {
	const idle, waiting = 20 * maxFollowed, 5
	tracker, waits := crowd(idle, waiting)
	got := waits.Listeners[0]
	if len(tracker.inbound.connections) > maxFollowed || waits.FollowedShare != 1 || got.InProgress != waiting || got.Delivery.Open != idle+waiting {
		t.Errorf("%d are followed, at a share of %v: %+v", len(tracker.inbound.connections), waits.FollowedShare, got)
	}
}

func TestTooManyBusyConnectionsAreThinnedAndScaled(t *testing.T) {
	const waiting = 20 * maxFollowed
	tracker, waits := crowd(0, waiting)
	got := waits.Listeners[0].InProgress
	if len(tracker.inbound.connections) > maxFollowed || waits.FollowedShare >= 1 || got < waiting*9/10 || got > waiting*11/10 {
		t.Errorf("%d of %d followed stand for %d, at a share of %v", len(tracker.inbound.connections), waiting, got, waits.FollowedShare)
	}
}
