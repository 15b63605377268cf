// Package dnsstage is a small DNS server whose faults are chosen query by
// query. The demo and the tests stage real lost and late replies with it.
package dnsstage

import (
	"encoding/binary"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
)

// maxLog bounds the queries that a server remembers.
const maxLog = 10000

// Query is a question as the server received it.
type Query struct {
	Name string // absolute, in lower case
	AAAA bool
	TCP  bool
	From netip.AddrPort
}

// Reply is what to do about a query. The zero value is an empty NOERROR.
type Reply struct {
	Addrs    []netip.Addr // those of the other family are left out
	Rcode    int
	Truncate bool
	Lame     bool // as from a server that does not recurse
	Drop     bool
	Delay    time.Duration
}

// Reply codes.
const (
	ServFail = dns.RcodeServerFailure
	NoName   = dns.RcodeNameError
	Refused  = dns.RcodeRefused
)

// Handler decides each reply. A server calls it for one query at a time.
type Handler func(Query) Reply

// Zone answers the given absolute names with 192.0.2.1, an address reserved
// for documentation, and all others with NXDOMAIN.
func Zone(names ...string) Handler {
	return func(q Query) Reply {
		if slices.Contains(names, q.Name) {
			return Reply{Addrs: []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, 1})}}
		}
		return Reply{Rcode: NoName}
	}
}

// pairWindow is how long DropFromPairs keeps back the reply to an A query.
const pairWindow = 5 * time.Millisecond

// DropFromPairs acts as the conntrack race does: of every nth pair of queries from one socket, it drops the second.
// An AAAA query is of a pair only while its A is unanswered. After that, a new socket may have got the same port by chance.
func DropFromPairs(n int, next Handler) Handler {
	unanswered := map[netip.AddrPort]time.Time{}
	pairs := 0
	return func(q Query) Reply {
		reply := next(q)
		maps.DeleteFunc(unanswered, func(_ netip.AddrPort, asked time.Time) bool { return time.Since(asked) >= pairWindow })
		if _, paired := unanswered[q.From]; q.AAAA && paired {
			pairs++
			reply.Drop = pairs%n == 0
		} else if !q.AAAA {
			unanswered[q.From] = time.Now()
			reply.Delay = max(reply.Delay, pairWindow)
		}
		return reply
	}
}

// Server answers on UDP and, if it has a listener, on TCP.
type Server struct {
	udp     *net.UDPConn
	tcp     net.Listener
	handler Handler

	mu  sync.Mutex
	log []Query
}

// Start serves UDP on a free loopback port.
func Start(handler Handler) (*Server, error) {
	udp, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	return Serve(udp, nil, handler), nil
}

// Serve takes over the sockets. tcp may be nil.
func Serve(udp *net.UDPConn, tcp net.Listener, handler Handler) *Server {
	s := &Server{udp: udp, tcp: tcp, handler: handler}
	go s.serveUDP()
	if tcp != nil {
		go s.serveTCP()
	}
	return s
}

// Addr is where the server listens.
func (s *Server) Addr() netip.AddrPort {
	addr, _ := netip.ParseAddrPort(s.udp.LocalAddr().String())
	return addr
}

// Close stops listening.
func (s *Server) Close() {
	_ = s.udp.Close()
	if s.tcp != nil {
		_ = s.tcp.Close()
	}
}

// TakeLog returns the queries received since the last call.
func (s *Server) TakeLog() []Query {
	s.mu.Lock()
	defer s.mu.Unlock()
	log := s.log
	s.log = nil
	return log
}

func (s *Server) serveUDP() {
	buffer := make([]byte, dns.DefaultMsgSize)
	for {
		n, from, err := s.udp.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		s.answer(buffer[:n], Query{From: from}, func(packet []byte) { _, _ = s.udp.WriteToUDPAddrPort(packet, from) })
	}
}

func (s *Server) serveTCP() {
	for {
		conn, err := s.tcp.Accept()
		if err != nil {
			return
		}
		go s.serveConn(conn)
	}
}

func (s *Server) serveConn(conn net.Conn) {
	defer conn.Close()
	from, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
	for {
		var length uint16
		if binary.Read(conn, binary.BigEndian, &length) != nil {
			return
		}
		request := make([]byte, length)
		if _, err := io.ReadFull(conn, request); err != nil {
			return
		}
		s.answer(request, Query{TCP: true, From: from}, func(packet []byte) {
			_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...))
		})
	}
}

func (s *Server) answer(packet []byte, q Query, send func([]byte)) {
	var request dns.Msg
	if request.Unpack(packet) != nil || len(request.Question) != 1 {
		return
	}
	q.Name = strings.ToLower(request.Question[0].Name)
	q.AAAA = request.Question[0].Qtype == dns.TypeAAAA
	s.mu.Lock()
	if len(s.log) < maxLog {
		s.log = append(s.log, q)
	}
	reply := s.handler(q)
	s.mu.Unlock()

	packet, err := reply.message(&request).Pack()
	switch {
	case err != nil || reply.Drop:
	case reply.Delay > 0:
		time.AfterFunc(reply.Delay, func() { send(packet) })
	default:
		send(packet)
	}
}

func (r Reply) message(request *dns.Msg) *dns.Msg {
	msg := new(dns.Msg).SetRcode(request, r.Rcode)
	msg.RecursionAvailable = !r.Lame
	msg.Truncated = r.Truncate
	question := request.Question[0]
	header := dns.RR_Header{Name: question.Name, Rrtype: question.Qtype, Class: dns.ClassINET}
	for _, addr := range r.Addrs {
		if addr.Is4() && question.Qtype == dns.TypeA {
			msg.Answer = append(msg.Answer, &dns.A{Hdr: header, A: addr.AsSlice()})
		} else if addr.Is6() && question.Qtype == dns.TypeAAAA {
			msg.Answer = append(msg.Answer, &dns.AAAA{Hdr: header, AAAA: addr.AsSlice()})
		}
	}
	return msg
}
