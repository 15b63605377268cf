// Package netfilter reads the connection tracker's counters and the source NAT
// rules of the caller's network namespace. It changes nothing.
package netfilter

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// batchBytes is the most that the kernel puts in one batch of a dump.
	batchBytes = 32 << 10
	// replyTimeout only guards against a sandbox that takes a request and never answers.
	replyTimeout = 2 * time.Second
	// headerBytes is the size of struct nfgenmsg.
	headerBytes = 4
)

// tries is how often a reading starts over because the rules changed under it.
const tries = 3

var (
	errMalformed = errors.New("malformed reply from the kernel")
	errChanged   = errors.New("the rules kept changing while they were read")
)

// dump streams the replies to a netfilter request through one buffer. The
// netlink libraries hold a whole dump, and a large cluster's node has 100,000 rules.
func dump(ctx context.Context, subsystem, request uint16, visit func(family byte, attrs attributes)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_NETFILTER)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	timeout := unix.NsecToTimeval(int64(replyTimeout))
	if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout); err != nil {
		return err
	}
	message := make([]byte, unix.NLMSG_HDRLEN+headerBytes)
	binary.NativeEndian.PutUint32(message, uint32(len(message)))
	binary.NativeEndian.PutUint16(message[4:], subsystem<<8|request)
	binary.NativeEndian.PutUint16(message[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	buffer := make([]byte, batchBytes)
	for ctx.Err() == nil {
		n, err := unix.Read(fd, buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		if done, err := parseBatch(buffer[:n], visit); done || err != nil {
			return err
		}
	}
	return ctx.Err()
}

func parseBatch(batch []byte, visit func(family byte, attrs attributes)) (done bool, err error) {
	if len(batch) == 0 || len(batch)%unix.NLMSG_ALIGNTO != 0 {
		return false, errMalformed
	}
	messages, err := syscall.ParseNetlinkMessage(batch)
	if err != nil {
		return false, errMalformed
	}
	for _, m := range messages {
		if len(m.Data) < headerBytes {
			return false, errMalformed
		}
		if m.Header.Flags&unix.NLM_F_DUMP_INTR != 0 {
			return false, errChanged
		}
		if m.Header.Type == unix.NLMSG_DONE || m.Header.Type == unix.NLMSG_ERROR {
			if code := int32(binary.NativeEndian.Uint32(m.Data)); code < 0 {
				return true, syscall.Errno(-code)
			}
			return true, nil
		}
		visit(m.Data[0], m.Data[headerBytes:])
	}
	return false, nil
}

// attributes is a run of netlink attributes, or the value of one. What is
// missing or too short reads as zero.
type attributes []byte

func (a attributes) all() iter.Seq2[uint16, attributes] {
	return func(yield func(uint16, attributes) bool) {
		for rest := a; len(rest) >= unix.NLA_HDRLEN; {
			size := int(binary.NativeEndian.Uint16(rest))
			kind := binary.NativeEndian.Uint16(rest[2:]) &^ (unix.NLA_F_NESTED | unix.NLA_F_NET_BYTEORDER)
			if size < unix.NLA_HDRLEN || size > len(rest) || !yield(kind, rest[unix.NLA_HDRLEN:size]) {
				return
			}
			rest = rest[min((size+unix.NLA_ALIGNTO-1)&^(unix.NLA_ALIGNTO-1), len(rest)):]
		}
	}
}

func (a attributes) get(want uint16) attributes {
	for kind, value := range a.all() {
		if kind == want {
			return value
		}
	}
	return nil
}

func (a attributes) text() string { return unix.ByteSliceToString(a) }

func (a attributes) number() uint64 {
	switch len(a) {
	case 4:
		return uint64(binary.BigEndian.Uint32(a))
	case 8:
		return binary.BigEndian.Uint64(a)
	}
	return 0
}
