package netlink

import (
	"encoding/binary"
	"iter"

	"golang.org/x/sys/unix"
)

// Attributes is a run of netlink attributes, or the value of one. What is
// missing or too short reads as zero.
type Attributes []byte

// All gives each attribute's type and value.
func (a Attributes) All() iter.Seq2[uint16, Attributes] {
	return func(yield func(uint16, Attributes) bool) {
		for rest := a; len(rest) >= unix.NLA_HDRLEN; {
			size := int(binary.NativeEndian.Uint16(rest))
			kind := binary.NativeEndian.Uint16(rest[2:]) &^ (unix.NLA_F_NESTED | unix.NLA_F_NET_BYTEORDER)
			if size < unix.NLA_HDRLEN || size > len(rest) || !yield(kind, rest[unix.NLA_HDRLEN:size]) {
				return
			}
			rest = skip(rest, size)
		}
	}
}

// Get gives the value of the first attribute of a type.
func (a Attributes) Get(want uint16) Attributes {
	for kind, value := range a.All() {
		if kind == want {
			return value
		}
	}
	return nil
}

// Text reads a value up to its first zero byte.
func (a Attributes) Text() string { return unix.ByteSliceToString(a) }

// BigEndian reads a value of 32 or 64 bits, in netfilter's byte order.
func (a Attributes) BigEndian() uint64 {
	switch len(a) {
	case 4:
		return uint64(binary.BigEndian.Uint32(a))
	case 8:
		return binary.BigEndian.Uint64(a)
	}
	return 0
}
