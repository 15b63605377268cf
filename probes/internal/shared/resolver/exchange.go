package resolver

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"podtriage/probes/internal/kernel/owntraffic"
)

// Mode is how the queries of one exchange share sockets and time.
type Mode int

// The modes, with the resolv.conf option that selects each.
const (
	Paired       Mode = iota // back to back from one socket: the default
	Serial                   // the second after the first's reply: single-request
	SerialReopen             // the same, from a new socket: single-request-reopen
	OverTCP                  // on one connection: use-vc
)

const (
	// udpBufferBytes is well above the 1,200 bytes that we ever allow a server.
	udpBufferBytes = 4096
	// lateReplyWait is a second, short wait after the timeout. A reply that arrived while our own process was paused is
	// read then, and does not count as lost.
	lateReplyWait = 20 * time.Millisecond
)

// Exchange is one try at one server, with nothing repeated.
type Exchange struct {
	Server  netip.AddrPort
	Name    string // absolute
	Types   []Type
	Mode    Mode
	EDNS0   bool
	Timeout time.Duration
	// Write, if set, sends each query in place of the connection's own method.
	Write func(conn net.Conn, packet []byte) error
}

// Do sends the queries and returns what became of each one that was due. As
// in the C library, a serial exchange stops at a query that gets no reply.
func (e Exchange) Do(ctx context.Context) []Query {
	var queries []Query
	e.run(ctx, func(q Query) {
		if q.Outcome == Pending {
			queries = append(queries, q)
		} else {
			queries[slices.IndexFunc(queries, func(sent Query) bool { return sent.Type == q.Type })] = q
		}
	})
	return queries
}

// run reports each query as Pending when it is due, and again when its outcome is known.
func (e Exchange) run(ctx context.Context, report func(Query)) {
	s := session{Exchange: e, report: report}
	defer s.close()
	if e.Mode == Paired || e.Mode == OverTCP {
		s.roundTrip(ctx, e.Types)
		return
	}
	for _, t := range e.Types {
		if !s.roundTrip(ctx, []Type{t}) {
			return
		}
		if e.Mode == SerialReopen {
			s.close()
		}
	}
}

// session is the socket of an exchange, and the queries that wait on it.
type session struct {
	Exchange
	report  func(Query)
	conn    net.Conn
	buffer  []byte
	waiting []sentQuery
}

type sentQuery struct {
	Query
	id uint16
}

func (s *session) close() {
	if s.conn != nil {
		_ = s.conn.Close()
		s.conn = nil
	}
}

// roundTrip sends one query for each type, and reports whether all got a reply.
func (s *session) roundTrip(ctx context.Context, types []Type) bool {
	start, firstID := time.Now(), uint16(rand.Uint32())
	for i, t := range types {
		q := Query{Name: s.Name, Type: t, Server: s.Server, TCP: s.Mode == OverTCP, Sent: start, Outcome: Pending}
		s.waiting = append(s.waiting, sentQuery{q, firstID + uint16(i)})
		s.report(q)
	}
	err := s.send(ctx)
	if err == nil {
		err = s.receive(ctx)
	}
	if err != nil && ctx.Err() == nil && !pastDeadline(ctx) {
		for _, q := range s.waiting {
			q.Outcome, q.Err = failure(err)
			q.Took = time.Since(start)
			s.report(q.Query)
		}
	}
	s.waiting = nil
	return err == nil
}

// pastDeadline reports whether ctx's deadline has passed. A dial can time out on it a moment before ctx.Err is set.
func pastDeadline(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}

func (s *session) send(ctx context.Context) error {
	packets := make([][]byte, len(s.waiting))
	for i, q := range s.waiting {
		packet, err := packQuery(q.id, q.Name, q.Type, s.EDNS0)
		if err != nil {
			return err
		}
		if s.Mode == OverTCP {
			packet = append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...)
		}
		packets[i] = packet
	}
	if err := s.dial(ctx); err != nil {
		return err
	}
	for _, packet := range packets {
		if err := s.write(packet); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) write(packet []byte) error {
	if s.Write != nil {
		return s.Write(s.conn, packet)
	}
	_, err := s.conn.Write(packet)
	return err
}

func (s *session) dial(ctx context.Context) (err error) {
	if s.conn != nil {
		return nil
	}
	network := "udp"
	if s.Mode == OverTCP {
		network = "tcp"
		owntraffic.Connecting(s.Server, false)
		owntraffic.Started()
	}
	dialer := net.Dialer{Timeout: s.Timeout}
	s.conn, err = dialer.DialContext(ctx, network, s.Server.String())
	if err == nil {
		owntraffic.Opening(s.conn.LocalAddr())
	} else if s.Mode == OverTCP {
		owntraffic.Failed()
	}
	return err
}

func (s *session) receive(ctx context.Context) error {
	conn := s.conn
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	err := s.readReplies(s.Timeout)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = s.readReplies(lateReplyWait)
	}
	return err
}

func (s *session) readReplies(wait time.Duration) error {
	if err := s.conn.SetReadDeadline(time.Now().Add(wait)); err != nil {
		return err
	}
	for len(s.waiting) > 0 {
		packet, err := s.readPacket()
		if err != nil {
			return err
		}
		now := time.Now()
		s.waiting = slices.DeleteFunc(s.waiting, func(q sentQuery) bool {
			var isReply bool
			q.Outcome, q.Addrs, isReply = parseReply(packet, q.id, q.Name, q.Type)
			if isReply {
				q.Took = now.Sub(q.Sent)
				s.report(q.Query)
			}
			return isReply
		})
	}
	return nil
}

func (s *session) readPacket() ([]byte, error) {
	if s.Mode != OverTCP {
		if s.buffer == nil {
			s.buffer = make([]byte, udpBufferBytes)
		}
		n, err := s.conn.Read(s.buffer)
		return s.buffer[:n], err
	}
	var length [2]byte
	if _, err := io.ReadFull(s.conn, length[:]); err != nil {
		return nil, err
	}
	packet := make([]byte, binary.BigEndian.Uint16(length[:]))
	_, err := io.ReadFull(s.conn, packet)
	return packet, err
}

// failure classifies an error as Lost (a timeout), Unreachable (the network refused) or NotSent (our own fault).
func failure(err error) (Outcome, error) {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return Lost, nil
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Unreachable, errors.New("connection closed with no reply")
	}
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return NotSent, err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok && call.Syscall == "socket" {
		return NotSent, errno
	}
	switch errno {
	case syscall.EAGAIN, syscall.ENOBUFS, syscall.ENOMEM, syscall.EADDRINUSE:
		return NotSent, errno
	default:
		return Unreachable, errno
	}
}
