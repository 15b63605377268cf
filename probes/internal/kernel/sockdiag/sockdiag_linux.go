// Package sockdiag lists the TCP sockets of the caller's network namespace, as ss does. It needs
// no capability. Replies are streamed through one buffer, so memory does not grow with their number.
package sockdiag

import (
	"context"
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/netlink"
)

// State is a TCP state, as a bit so that states can be joined into a set.
type State uint32

// The states that callers tell apart.
const (
	Established State = 1 << unix.BPF_TCP_ESTABLISHED
	SynSent     State = 1 << unix.BPF_TCP_SYN_SENT
	CloseWait   State = 1 << unix.BPF_TCP_CLOSE_WAIT
	TimeWait    State = 1 << unix.BPF_TCP_TIME_WAIT
	Closed      State = 1 << unix.BPF_TCP_CLOSE
	Listen      State = 1 << unix.BPF_TCP_LISTEN
	// Connected is every state in which a socket holds a port towards a peer.
	Connected = Established | SynSent | TimeWait | 1<<unix.BPF_TCP_FIN_WAIT1 | 1<<unix.BPF_TCP_FIN_WAIT2 |
		CloseWait | 1<<unix.BPF_TCP_LAST_ACK | 1<<unix.BPF_TCP_CLOSING
)

// Socket is one TCP socket. IPv4-mapped addresses are given as IPv4.
type Socket struct {
	State         State
	Local, Remote netip.AddrPort
	Cookie        uint64 // never used again for another socket
	Inode         uint32 // 0 once no process holds the socket
	UID           uint32
	Retransmits   int
	Expires       time.Duration // what is left of the running timer
	// For a listener: the length of its accept queue, the queue's limit, and all the packets that it has dropped.
	Queued, Backlog int
	Drops           uint32
	// Unread is the bytes of a connection that its program has not read. The peer's FIN counts as one.
	Unread int
	// Info is filled for a Lister with Details, in the states Established, CloseWait and SynSent.
	Info Info
	// Coarse is set for a socket from /proc/net/tcp. It has no Info, Backlog or Drops, and a Cookie that may recur.
	Coarse bool
}

// From linux/inet_diag.h.
const (
	// getSockets is TCPDIAG_GETSOCK, the older request, which covers IPv4 and IPv6 in one walk of the kernel's table.
	// The newer one needs a walk for each family, and in a quiet pod the walk is the whole cost.
	getSockets    = 18
	requestBytes  = 60
	messageBytes  = 72
	attrInfo      = 2
	attrMemInfo   = 7
	memInfoDropAt = 4 * unix.SK_MEMINFO_DROPS
)

// Lister lists sockets. The zero value is ready, for one goroutine at a time.
type Lister struct {
	// Details asks for each connection's Info, which makes the answer several times larger.
	Details bool
	reader  netlink.Reader
	allowed bool // sock_diag has answered
}

// Coarse reports whether the listings so far had to come from /proc/net/tcp.
func (l *Lister) Coarse() bool { return !l.allowed }

// Each calls visit with every socket in one of the states. If sock_diag is denied, as under an older SELinux policy, it
// reads /proc/net/tcp, and the sockets are Coarse.
func (l *Lister) Each(ctx context.Context, states State, visit func(Socket)) error {
	err := l.reader.Dump(ctx, l.request(states), func(reply []byte) {
		l.allowed = true
		visit(parseSocket(reply))
	})
	l.allowed = l.allowed || err == nil
	if !l.allowed && eachInTables(ctx, states, visit) == nil {
		return nil
	}
	if err != nil {
		return fmt.Errorf("sock_diag: %w", err)
	}
	return nil
}

func (l *Lister) request(states State) netlink.Request {
	body := make([]byte, requestBytes)
	if states&Listen != 0 {
		body[3] |= 1 << (attrMemInfo - 1)
	}
	if l.Details {
		body[3] |= 1 << (attrInfo - 1)
	}
	binary.NativeEndian.PutUint32(body[52:], uint32(states))
	return netlink.Request{Protocol: unix.NETLINK_SOCK_DIAG, Type: getSockets, Body: body, ReplyBytes: messageBytes}
}

func parseSocket(b []byte) Socket {
	word := func(at int) uint32 { return binary.NativeEndian.Uint32(b[at:]) }
	s := Socket{
		State:       1 << b[1],
		Retransmits: int(b[3]),
		Local:       address(b[0], b[8:24], b[4:]),
		Remote:      address(b[0], b[24:40], b[6:]),
		Cookie:      uint64(word(44)) | uint64(word(48))<<32,
		Expires:     time.Duration(word(52)) * time.Millisecond,
		UID:         word(64),
		Inode:       word(68),
	}
	switch s.State {
	case Established, CloseWait, SynSent, Closed:
		s.Unread = int(word(56))
		s.Info = parseInfo(netlink.Attributes(b[messageBytes:]).Get(attrInfo))
	case Listen:
		s.Queued = int(word(56))
		s.Backlog = int(word(60))
		s.Drops = parseDrops(b[messageBytes:])
	}
	return s
}

func parseDrops(attrs netlink.Attributes) uint32 {
	memInfo := attrs.Get(attrMemInfo)
	if len(memInfo) < memInfoDropAt+4 {
		return 0
	}
	return binary.NativeEndian.Uint32(memInfo[memInfoDropAt:])
}

func address(family byte, ip, port []byte) netip.AddrPort {
	if family == unix.AF_INET {
		ip = ip[:4]
	}
	addr, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(addr.Unmap(), binary.BigEndian.Uint16(port))
}
