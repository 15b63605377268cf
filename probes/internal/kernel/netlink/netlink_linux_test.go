package netlink

import (
	"encoding/binary"
	"errors"
	"testing"

	"golang.org/x/sys/unix"
)

func message(kind uint16, body []byte) []byte {
	b := binary.NativeEndian.AppendUint32(nil, uint32(unix.NLMSG_HDRLEN+len(body)))
	b = binary.NativeEndian.AppendUint16(b, kind)
	return append(append(b, make([]byte, 10)...), body...)
}

func TestAnErrorAtTheEndIsNotAnEmptyList(t *testing.T) {
	code := -int32(unix.ENOENT)
	_, err := parseBatch(message(unix.NLMSG_DONE, binary.NativeEndian.AppendUint32(nil, uint32(code))), 0, func([]byte) {})
	if !errors.Is(err, unix.ENOENT) {
		t.Errorf("error %v, want ENOENT", err)
	}
}

func TestAnInterruptedDumpIsNotWhole(t *testing.T) {
	batch := message(unix.NLMSG_DONE, make([]byte, 4))
	binary.NativeEndian.PutUint16(batch[6:], unix.NLM_F_DUMP_INTR)
	if _, err := parseBatch(batch, 0, func([]byte) {}); !errors.Is(err, ErrChanged) {
		t.Errorf("error %v, want ErrChanged", err)
	}
}

func FuzzParseBatch(f *testing.F) {
	const replyBytes = 72
	f.Add(message(unix.NLMSG_MIN_TYPE, make([]byte, replyBytes+40)))
	f.Add(message(unix.NLMSG_MIN_TYPE, make([]byte, 10)))
	f.Add(message(unix.NLMSG_DONE, make([]byte, 4)))
	f.Fuzz(func(t *testing.T, batch []byte) {
		seen := 0
		_, _ = parseBatch(batch, replyBytes, func(reply []byte) {
			seen += len(reply)
			if len(reply) < replyBytes || seen > len(batch) {
				t.Errorf("a reply of %d bytes, %d in all, from %d", len(reply), seen, len(batch))
			}
		})
	})
}
