// Package netlink streams the kernel's answer to a dump request through one buffer. The netlink
// libraries hold a whole dump, and a node can have 100,000 sockets or rules.
package netlink

import (
	"context"
	"encoding/binary"
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// batchBytes is the most that the kernel puts in one batch of a dump.
	batchBytes = 32 << 10
	// replyTimeout only guards against a sandbox that takes a request and never answers.
	replyTimeout = 2 * time.Second
)

// The errors of a dump, besides the kernel's own.
var (
	ErrMalformed = errors.New("malformed reply from the kernel")
	ErrChanged   = errors.New("the list changed while it was read")
)

// Request asks for a dump.
type Request struct {
	Protocol int // such as unix.NETLINK_SOCK_DIAG
	Type     uint16
	Body     []byte
	// ReplyBytes is the size of the fixed part of each reply. A shorter one is malformed.
	ReplyBytes int
}

// Reader keeps its buffer from one dump to the next. The zero value is ready, for one goroutine at a time.
type Reader struct{ buffer []byte }

// Dump calls visit with each reply, which is valid only during the call.
func (r *Reader) Dump(ctx context.Context, request Request, visit func(reply []byte)) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, request.Protocol)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	timeout := unix.NsecToTimeval(int64(replyTimeout))
	if err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout); err != nil {
		return err
	}
	if err := unix.Sendto(fd, request.message(), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	if r.buffer == nil {
		r.buffer = make([]byte, batchBytes)
	}
	for ctx.Err() == nil {
		n, err := unix.Read(fd, r.buffer)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		done, err := parseBatch(r.buffer[:n], request.ReplyBytes, visit)
		if done || err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r Request) message() []byte {
	size := unix.NLMSG_HDRLEN + len(r.Body)
	header := make([]byte, unix.NLMSG_HDRLEN, size)
	binary.NativeEndian.PutUint32(header, uint32(size))
	binary.NativeEndian.PutUint16(header[4:], r.Type)
	binary.NativeEndian.PutUint16(header[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	return append(header, r.Body...)
}

func parseBatch(batch []byte, replyBytes int, visit func([]byte)) (done bool, err error) {
	if len(batch) == 0 {
		return false, ErrMalformed
	}
	for len(batch) > 0 {
		if len(batch) < unix.NLMSG_HDRLEN {
			return false, ErrMalformed
		}
		size := int(binary.NativeEndian.Uint32(batch))
		kind := binary.NativeEndian.Uint16(batch[4:])
		flags := binary.NativeEndian.Uint16(batch[6:])
		if size < unix.NLMSG_HDRLEN || size > len(batch) {
			return false, ErrMalformed
		}
		body := batch[unix.NLMSG_HDRLEN:size]
		switch {
		case flags&unix.NLM_F_DUMP_INTR != 0:
			return false, ErrChanged
		case kind == unix.NLMSG_DONE || kind == unix.NLMSG_ERROR:
			return true, parseStatus(body)
		case len(body) < replyBytes:
			return false, ErrMalformed
		}
		visit(body)
		batch = skip(batch, size)
	}
	return false, nil
}

// parseStatus reads the errno of an NLMSG_ERROR or NLMSG_DONE message. A kernel without tcp_diag reports its error in
// the latter.
func parseStatus(body []byte) error {
	if len(body) < 4 {
		return ErrMalformed
	}
	if code := int32(binary.NativeEndian.Uint32(body)); code < 0 {
		return syscall.Errno(-code)
	}
	return nil
}

// skip passes over a message or an attribute, and its padding.
func skip(b []byte, size int) []byte {
	padded := (size + unix.NLMSG_ALIGNTO - 1) &^ (unix.NLMSG_ALIGNTO - 1)
	return b[min(padded, len(b)):]
}
