package reader

import (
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
