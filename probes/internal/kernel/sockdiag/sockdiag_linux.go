// Package sockdiag lists the TCP sockets of the caller's network namespace, as ss does. It needs
// no capability. Replies are streamed through one buffer, so memory does not grow with their number.
package sockdiag

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// State is a TCP state, as a bit so that states can be joined into a set.
type State uint32

// The states that callers tell apart.
const (
	Established State = 1 << unix.BPF_TCP_ESTABLISHED
	SynSent     State = 1 << unix.BPF_TCP_SYN_SENT
	TimeWait    State = 1 << unix.BPF_TCP_TIME_WAIT
	Listen      State = 1 << unix.BPF_TCP_LISTEN
	// Connected is every state in which a socket holds a port towards a peer.
	Connected = Established | SynSent | TimeWait | 1<<unix.BPF_TCP_FIN_WAIT1 | 1<<unix.BPF_TCP_FIN_WAIT2 |
		1<<unix.BPF_TCP_CLOSE_WAIT | 1<<unix.BPF_TCP_LAST_ACK | 1<<unix.BPF_TCP_CLOSING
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
	// A listener's connections that wait for accept, its limit, and the packets that it ever dropped.
	Queued, Backlog int
	Drops           uint32
}

// From linux/inet_diag.h.
const (
	// getSockets is the request that covers IPv4 and IPv6 in one walk of the kernel's table. The
	// walk is the whole cost in a quiet pod, and the newer request needs one for each family.
	getSockets    = 18
	requestBytes  = 60
	messageBytes  = 72
	attrMemInfo   = 7
	memInfoDropAt = 4 * unix.SK_MEMINFO_DROPS
)

const (
	// bufferBytes is the most that the kernel puts in one batch.
	bufferBytes = 32 << 10
	// replyTimeout only guards against a sandbox that takes the request and never answers.
	replyTimeout = 2 * time.Second
)

var errMalformed = errors.New("malformed reply")

// Lister lists sockets. The zero value is ready, for one goroutine at a time.
type Lister struct{ buffer []byte }

// Each calls visit with every socket in one of the states.
func (l *Lister) Each(ctx context.Context, states State, visit func(Socket)) error {
	if err := l.dump(ctx, states, visit); err != nil {
		return fmt.Errorf("sock_diag: %w", err)
	}
	return nil
}

func (l *Lister) dump(ctx context.Context, states State, visit func(Socket)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	timeout := unix.NsecToTimeval(int64(replyTimeout))
	if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout); err != nil {
		return err
	}
	if err := unix.Sendto(fd, request(states), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	if l.buffer == nil {
		l.buffer = make([]byte, bufferBytes)
	}
	for ctx.Err() == nil {
		n, err := unix.Read(fd, l.buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		if done, err := parseBatch(l.buffer[:n], visit); done || err != nil {
			return err
		}
	}
	return ctx.Err()
}

func request(states State) []byte {
	b := make([]byte, unix.NLMSG_HDRLEN+requestBytes)
	binary.NativeEndian.PutUint32(b, uint32(len(b)))
	binary.NativeEndian.PutUint16(b[4:], getSockets)
	binary.NativeEndian.PutUint16(b[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	body := b[unix.NLMSG_HDRLEN:]
	if states == Listen {
		body[3] = 1 << (attrMemInfo - 1)
	}
	binary.NativeEndian.PutUint32(body[52:], uint32(states))
	return b
}

func parseBatch(b []byte, visit func(Socket)) (done bool, err error) {
	if len(b) == 0 {
		return false, errMalformed
	}
	for len(b) > 0 {
		if len(b) < unix.NLMSG_HDRLEN {
			return false, errMalformed
		}
		size := int(binary.NativeEndian.Uint32(b))
		if size < unix.NLMSG_HDRLEN || size > len(b) {
			return false, errMalformed
		}
		body := b[unix.NLMSG_HDRLEN:size]
		if kind := binary.NativeEndian.Uint16(b[4:]); kind == unix.NLMSG_DONE || kind == unix.NLMSG_ERROR {
			return true, parseStatus(body)
		}
		if len(body) < messageBytes {
			return false, errMalformed
		}
		visit(parseSocket(body))
		b = skip(b, size)
	}
	return false, nil
}

// parseStatus also applies to the end of a dump: a kernel without tcp_diag puts its error there.
func parseStatus(body []byte) error {
	if len(body) < 4 {
		return errMalformed
	}
	if code := int32(binary.NativeEndian.Uint32(body)); code < 0 {
		return syscall.Errno(-code)
	}
	return nil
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
	if s.State == Listen {
		s.Queued, s.Backlog, s.Drops = int(word(56)), int(word(60)), parseDrops(b[messageBytes:])
	}
	return s
}

func parseDrops(attrs []byte) uint32 {
	for len(attrs) >= unix.SizeofRtAttr {
		size := int(binary.NativeEndian.Uint16(attrs))
		if size < unix.SizeofRtAttr || size > len(attrs) {
			break
		}
		if value := attrs[unix.SizeofRtAttr:size]; binary.NativeEndian.Uint16(attrs[2:]) == attrMemInfo && len(value) >= memInfoDropAt+4 {
			return binary.NativeEndian.Uint32(value[memInfoDropAt:])
		}
		attrs = skip(attrs, size)
	}
	return 0
}

// skip passes over an item and its padding.
func skip(b []byte, size int) []byte { return b[min((size+3)&^3, len(b)):] }

func address(family byte, ip, port []byte) netip.AddrPort {
	if family == unix.AF_INET {
		ip = ip[:4]
	}
	addr, _ := netip.AddrFromSlice(ip)
	return netip.AddrPortFrom(addr.Unmap(), binary.BigEndian.Uint16(port))
}
