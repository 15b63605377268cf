package reader

import (
	"encoding/binary"
	"errors"
	"io"
)

// MaxRead bounds one read of a process's memory, so that a length that is nonsense costs little.
const MaxRead = 1 << 20

// Memory is an address space. A live process's is ProcessMemory; tests and fuzzers use a bytes.Reader.
// A read that is not whole gives an error, which is fs.ErrPermission if the kernel refuses the process to us.
type Memory = io.ReaderAt

// ErrBadAddress is a read of memory that is not mapped, or of more than MaxRead bytes.
var ErrBadAddress = errors.New("bad address")

// Word reads a pointer or a 64-bit number. Both of our architectures are little-endian.
func Word(memory Memory, address uint64) (uint64, error) {
	var word [8]byte
	_, err := memory.ReadAt(word[:], int64(address))
	return binary.LittleEndian.Uint64(word[:]), err
}
