package golang

import (
	"encoding/binary"
	"maps"
	"slices"

	"podtriage/probes/internal/stacks/reader"
)

// layout is what differs between Go releases, on 64-bit machines. To add a release, compare g, gobuf and m in
// runtime/runtime2.go, moduledata in runtime/symtab.go and FuncID in internal/abi/symtab.go, then add its toolchain to the tests.
type layout struct {
	// gobufExtra is the size of gobuf.ret, which moved all that follows it until Go 1.25 removed it.
	gobufExtra int
	// goFuncWord is the index of moduledata.gofunc, in words.
	goFuncWord int
	// wrapperID is abi.FuncIDWrapper.
	wrapperID uint8
}

var layouts = map[string]layout{
	"go1.24": {gobufExtra: 8, goFuncWord: 40, wrapperID: 22},
	"go1.25": {goFuncWord: 40, wrapperID: 23},
	"go1.26": {goFuncWord: 40, wrapperID: 23},
	"go1.27": {goFuncWord: 43, wrapperID: 23},
}

const wordBytes = 8

// Values of g.atomicstatus.
const (
	statusRunnable  = 1
	statusRunning   = 2
	statusSyscall   = 3
	statusWaiting   = 4
	statusCopyStack = 8
	statusPreempted = 9
	statusLeaked    = 10
	// statusScanBit is added while the collector scans the stack.
	statusScanBit = 0x1000
)

// goroutineBytes covers runtime.g up to its goid.
const goroutineBytes = 168

// goroutine is the start of a runtime.g.
type goroutine struct {
	// address is where the g says that it lives (sched.g).
	address             uint64
	id                  uint64
	status              uint32
	stackLow, stackHigh uint64
	// thread is the runtime.m that runs it.
	thread uint64
	// saved is where it stopped. It is stale while the goroutine runs.
	saved registers
}

// registers are what an unwinder starts from. Only arm64 has a link register.
type registers struct{ pc, sp, lr uint64 }

// readGoroutine is false for an address that holds no g.
func (l layout) readGoroutine(memory reader.Memory, address uint64) (goroutine, bool) {
	var data [goroutineBytes]byte
	if _, err := memory.ReadAt(data[:], int64(address)); err != nil {
		return goroutine{}, false
	}
	moved := data[l.gobufExtra:]
	g := goroutine{
		stackLow:  word(data[:], 0),
		stackHigh: word(data[:], 1),
		thread:    word(data[:], 6),
		saved:     registers{sp: word(data[:], 7), pc: word(data[:], 8), lr: word(moved, 11)},
		address:   word(data[:], 9),
		status:    uint32(word(moved, 18)) &^ statusScanBit,
		id:        word(moved, 19),
	}
	if g.status == statusSyscall {
		g.saved = registers{sp: word(moved, 13), pc: word(moved, 14)}
	}
	return g, g.address == address
}

// threadID gives the kernel's ID of the thread that runs g (m.procid), or 0.
func (l layout) threadID(memory reader.Memory, g goroutine) int {
	const procIDAt = 64
	id, _ := reader.Word(memory, g.thread+procIDAt+uint64(l.gobufExtra))
	return int(uint32(id))
}

// alive is false for a g that is kept only for reuse.
func (g goroutine) alive() bool {
	switch g.status {
	case statusRunnable, statusRunning, statusSyscall, statusWaiting, statusCopyStack, statusPreempted, statusLeaked:
		return true
	}
	return false
}

func word(data []byte, index int) uint64 { return binary.LittleEndian.Uint64(data[index*wordBytes:]) }

// knownReleases words their range: go1.24 to go1.27.
func knownReleases() string {
	releases := slices.Sorted(maps.Keys(layouts))
	return releases[0] + " to " + releases[len(releases)-1]
}
