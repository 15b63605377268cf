package reader

import (
	"encoding/binary"
	"errors"
	"os"
	"testing"
	"unsafe"
)

var planted uint64 = 0x1122334455667788

func TestProcessMemoryReadsWholeOrFails(t *testing.T) {
	memory, address := ProcessMemory(os.Getpid()), uint64(uintptr(unsafe.Pointer(&planted)))
	if word, err := Word(memory, address); word != planted || err != nil {
		t.Errorf("read %#x, %v; want %#x", word, err, planted)
	}
	for _, bad := range []uint64{0, 8, 1 << 62, 1 << 63} {
		if _, err := Word(memory, bad); !errors.Is(err, ErrBadAddress) {
			t.Errorf("address %#x gave %v", bad, err)
		}
	}
	if _, err := memory.ReadAt(make([]byte, MaxRead+1), int64(address)); !errors.Is(err, ErrBadAddress) {
		t.Errorf("a read over the bound gave %v", err)
	}
}

func TestTheMemoryFileReadsAsTheSystemCallDoes(t *testing.T) {
	memory, word := ProcessMemory(os.Getpid()), make([]byte, 8)
	if _, err := memory.readFile(word, int64(uintptr(unsafe.Pointer(&planted)))); binary.LittleEndian.Uint64(word) != planted || err != nil {
		t.Errorf("read %x, %v; want %#x", word, err, planted)
	}
	if _, err := memory.readFile(word, 8); !errors.Is(err, ErrBadAddress) {
		t.Errorf("an address that is not mapped gave %v", err)
	}
}
