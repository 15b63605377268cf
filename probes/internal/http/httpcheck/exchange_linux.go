package httpcheck

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http/httptrace"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"podtriage/internal/traffic"
	"podtriage/probes/internal/kernel/owntraffic"

	"golang.org/x/sys/unix"
)

// maxAddresses is how many of a name's addresses are tried, enough for both families.
const maxAddresses = 4

// exchange follows one request through its phases. The transport calls it from several goroutines,
// and may do so after the request has ended.
type exchange struct {
	req   Request
	began time.Time

	mu                           sync.Mutex
	phase                        Phase
	phaseBegan                   time.Time
	dns, connect, tls, firstByte time.Duration
	address                      netip.AddrPort
	chain                        []*x509.Certificate
	conns                        []*conn
	finished                     bool
}

// enter starts a phase. It stores the previous phase's duration in ended, unless an earlier request of a redirect chain
// already did.
func (x *exchange) enter(phase Phase, ended *time.Duration) {
	x.mu.Lock()
	defer x.mu.Unlock()
	now := time.Now()
	if ended != nil && *ended == 0 {
		*ended = now.Sub(x.phaseBegan)
	}
	x.phase, x.phaseBegan = phase, now
}

func (x *exchange) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		TLSHandshakeStart: func() { x.enter(PhaseTLS, nil) },
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) {
			if err == nil {
				x.enter(PhaseFirstByte, &x.tls)
			}
		},
		GotFirstResponseByte: func() { x.enter(PhaseHeaders, &x.firstByte) },
	}
}

// noteCertificate keeps the server's certificate. It runs during the TLS handshake, so it works even if the server then
// rejects us.
func (x *exchange) noteCertificate(state tls.ConnectionState) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.chain == nil {
		x.chain = state.PeerCertificates
	}
	return nil
}

func (x *exchange) dial(ctx context.Context, address string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := traffic.ParsePort(portText)
	if err != nil {
		return nil, err
	}
	addrs, err := x.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	deadline, _ := ctx.Deadline()
	var firstErr error
	for i, addr := range addrs {
		share := time.Until(deadline) / time.Duration(len(addrs)-i)
		c, err := x.connectTo(ctx, netip.AddrPortFrom(addr.Unmap(), port), share)
		if err == nil {
			return c, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

func (x *exchange) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		x.enter(PhaseConnect, nil)
		return []netip.Addr{addr}, nil
	}
	x.enter(PhaseDNS, nil)
	addrs, err := x.req.Resolve(ctx, host)
	if err == nil && len(addrs) == 0 {
		err = errors.New("the name has no address")
	}
	if err != nil {
		return nil, err
	}
	x.enter(PhaseConnect, &x.dns)
	return addrs[:min(len(addrs), maxAddresses)], nil
}

func (x *exchange) connectTo(ctx context.Context, to netip.AddrPort, wait time.Duration) (net.Conn, error) {
	if x.req.Dialing != nil {
		x.req.Dialing(to)
	}
	x.mu.Lock()
	x.address = to
	x.mu.Unlock()
	dialer := net.Dialer{Timeout: wait, Control: x.limitSegments}
	owntraffic.Started()
	tcp, err := dialer.DialTCP(ctx, "tcp", netip.AddrPort{}, to)
	if err != nil {
		owntraffic.Failed()
		return nil, err
	}
	owntraffic.Opening(tcp.LocalAddr())
	x.enter(PhaseFirstByte, &x.connect)
	c := &conn{TCPConn: tcp}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.finished {
		return nil, errors.Join(net.ErrClosed, c.Close())
	}
	x.conns = append(x.conns, c)
	return c, nil
}

func (x *exchange) limitSegments(_, _ string, raw syscall.RawConn) (err error) {
	if x.req.maxSegment == 0 {
		return nil
	}
	set := func(fd uintptr) {
		err = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_MAXSEG, x.req.maxSegment)
	}
	if controlErr := raw.Control(set); controlErr != nil {
		return controlErr
	}
	return err
}

// finish closes every connection and copies the timings.
func (x *exchange) finish(res *Response) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.finished = true
	for _, c := range x.conns {
		_ = c.Close() // the transport has closed most already
		res.flow = c.flow
	}
	res.Address = x.address
	res.Chain = x.chain
	res.DNS = x.dns
	res.Connect = x.connect
	res.TLS = x.tls
	res.FirstByte = x.firstByte
	if res.Err != nil {
		res.FailedIn = x.phase
	}
}

// flow is a connection's TCP_INFO just before it closed. It is zero if the kernel gives none.
type flow struct {
	sendSegment    int // our MSS
	receiveSegment int // the peer's MSS, as estimated from the packets received
	receivedBytes  int
	pathMTU        int
	stuckSending   bool // data was sent again and is still not acknowledged
}

// conn is a TCP connection that reads its flow when it is closed.
type conn struct {
	*net.TCPConn
	once sync.Once
	flow flow
}

func (c *conn) Close() error {
	c.once.Do(func() {
		if raw, err := c.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { c.flow = readFlow(int(fd)) })
		}
		if c.flow.stuckSending {
			_ = c.SetLinger(0) // reset it, or the kernel goes on retransmitting for minutes after we exit
		}
	})
	return c.TCPConn.Close()
}

func readFlow(fd int) flow {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return flow{}
	}
	return flow{
		sendSegment:    int(info.Snd_mss),
		receiveSegment: int(info.Rcv_mss),
		receivedBytes:  int(info.Bytes_received),
		pathMTU:        int(info.Pmtu),
		stuckSending:   info.Unacked > 0 && info.Total_retrans > 0,
	}
}
