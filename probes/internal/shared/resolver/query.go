package resolver

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"
)

// maxAddrs bounds the addresses kept from one answer.
const maxAddrs = 64

// ednsSize is the reply size that glibc announces with the edns0 option.
const ednsSize = 1200

// Type is the kind of address that a query asks for.
type Type uint16

// The two queries of a lookup.
const (
	A    = Type(dns.TypeA)
	AAAA = Type(dns.TypeAAAA)
)

func (t Type) String() string {
	if t == A {
		return "A"
	}
	return "AAAA"
}

// Family limits a lookup to one kind of address. Its values are 0, 4 and 6.
type Family int

// The address families.
const (
	AnyFamily Family = 0
	IPv4      Family = 4
	IPv6      Family = 6
)

func (f Family) keep(addrs []netip.Addr) []netip.Addr {
	return slices.DeleteFunc(addrs, func(a netip.Addr) bool { return f == IPv4 && !a.Is4() || f == IPv6 && a.Is4() })
}

// Types lists the queries that one lookup of the family sends for a name.
func (c Config) Types(f Family) []Type {
	switch {
	case f == IPv6:
		return []Type{AAAA}
	case f == IPv4 || c.NoAAAA:
		return []Type{A}
	}
	return []Type{A, AAAA}
}

// Outcome is what became of a query: a reply's code in capitals, as dig shows
// it, or in lower case why there was none.
type Outcome string

// The outcomes. A reply with a rarer code has that code's name.
const (
	Answered  Outcome = "NOERROR"
	Empty     Outcome = "NODATA" // NOERROR with no address
	NoName    Outcome = "NXDOMAIN"
	ServFail  Outcome = "SERVFAIL"
	Refused   Outcome = "REFUSED"
	Truncated Outcome = "TRUNCATED"
	Lame      Outcome = "LAME" // an empty reply from a server that neither recurses nor has the zone

	Lost        Outcome = "lost"        // no reply within the timeout
	Unreachable Outcome = "unreachable" // the network or the server's host said no
	NotSent     Outcome = "not-sent"    // our own fault, such as no free file descriptor
	Pending     Outcome = "pending"     // still awaited, or the wait was cut short
)

// Replied says that the server sent something back.
func (o Outcome) Replied() bool {
	return o != Lost && o != Unreachable && o != NotSent && o != Pending
}

// Final says that the C library takes the reply and asks no other server.
func (o Outcome) Final() bool { return o == Answered || o == Empty || o == NoName }

// Query is one question, sent once, and what became of it.
type Query struct {
	Name    string
	Type    Type
	Server  netip.AddrPort
	TCP     bool
	Sent    time.Time
	Took    time.Duration
	Outcome Outcome
	Addrs   []netip.Addr
	// Err is the system's reason for Unreachable and NotSent.
	Err error
	// Resend marks a query that we repeated early, and the C library would not have sent yet.
	Resend bool
}

func packQuery(id uint16, name string, t Type, edns bool) ([]byte, error) {
	msg := dns.Msg{
		MsgHdr:   dns.MsgHdr{Id: id, RecursionDesired: true},
		Question: []dns.Question{{Name: name, Qtype: uint16(t), Qclass: dns.ClassINET}},
	}
	if edns {
		msg.SetEdns0(ednsSize, false)
	}
	return msg.Pack()
}

// parseReply reads packet as the reply to one query. It returns false for
// anything else, which the C library ignores too.
func parseReply(packet []byte, id uint16, name string, t Type) (Outcome, []netip.Addr, bool) {
	var msg dns.Msg
	// A truncated reply may end in the middle of a record.
	if err := msg.Unpack(packet); (err != nil && !msg.Truncated) || !msg.Response || msg.Id != id {
		return "", nil, false
	}
	// Some servers leave the question out of a refusal.
	bareRefusal := len(msg.Question) == 0 && msg.Rcode != dns.RcodeSuccess && msg.Rcode != dns.RcodeNameError
	matches := len(msg.Question) == 1 && msg.Question[0].Qtype == uint16(t) && strings.EqualFold(msg.Question[0].Name, name)
	switch {
	case !matches && !bareRefusal:
		return "", nil, false
	case msg.Rcode != dns.RcodeSuccess:
		if code, known := dns.RcodeToString[msg.Rcode]; known {
			return Outcome(code), nil, true
		}
		return Outcome("RCODE" + strconv.Itoa(msg.Rcode)), nil, true
	case msg.Truncated:
		return Truncated, nil, true
	case len(msg.Answer)+len(msg.Extra) == 0 && !msg.Authoritative && !msg.RecursionAvailable:
		return Lame, nil, true
	}
	if addrs := addresses(msg.Answer, t); len(addrs) > 0 {
		return Answered, addrs, true
	}
	return Empty, nil, true
}

func addresses(records []dns.RR, t Type) []netip.Addr {
	var addrs []netip.Addr
	for _, record := range records {
		var ip []byte
		switch r := record.(type) {
		case *dns.A:
			ip = r.A
		case *dns.AAAA:
			ip = r.AAAA
		}
		if addr, ok := netip.AddrFromSlice(ip); ok && Type(record.Header().Rrtype) == t && len(addrs) < maxAddrs {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
