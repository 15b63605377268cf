package golang

import (
	"debug/elf"
	"encoding/binary"
)

// maxSites bounds the cache. An app's goroutines stop at a few thousand places.
const maxSites = 8192

// code answers, for an address of the program's text, what an unwinder must know.
type code struct {
	table   *table
	machine elf.Machine
	sites   map[uint64]*site
}

// site is one address of the text.
type site struct {
	pc uint64
	// entry is the start of its function.
	entry uint64
	// frameBytes is how far the function has moved the stack pointer there.
	frameBytes uint64
	// outermost is set in runtime.goexit, which every goroutine's first function returns to.
	outermost bool
	// injected is set in a function that a signal handler enters, so its caller stopped at no call instruction.
	injected bool
	// forwards is set in a function that may jump to another, which then stands in its place on the stack.
	forwards bool
	// followsCall is set for a return address. Its callee is 0 if the call is indirect.
	followsCall bool
	callee      uint64
}

// siteAt gives nil for what is no address of Go code.
func (c *code) siteAt(pc uint64) *site {
	if !c.table.holds(pc) {
		return nil
	}
	s, known := c.sites[pc]
	if !known {
		if len(c.sites) >= maxSites {
			clear(c.sites)
		}
		s = c.readSite(pc)
		c.sites[pc] = s
	}
	return s
}

func (c *code) readSite(pc uint64) *site {
	f, err := c.table.functionAt(pc)
	if err != nil {
		return nil
	}
	size, err := c.table.valueAt(f, f.FrameSizes, pc)
	if err != nil || size < 0 || size > maxStackBytes {
		return nil
	}
	name, err := c.table.stringAt(c.table.names + uint64(f.Name))
	if err != nil {
		return nil
	}
	s := &site{
		pc: pc, entry: f.entry, frameBytes: uint64(size),
		outermost: name == "runtime.goexit",
		injected:  name == "runtime.asyncPreempt" || name == "runtime.sigpanic",
		forwards:  f.ID == c.table.wrapperID || f.Flags&flagAssembly != 0,
	}
	s.callee, s.followsCall = c.callBefore(pc)
	return s
}

// callBefore decodes the instruction that ends at pc, if it is one of the two calls that Go's compiler emits.
func (c *code) callBefore(pc uint64) (callee uint64, isCall bool) {
	var before [5]byte
	if _, err := c.table.file.ReadAt(before[:], int64(pc)-int64(len(before))); err != nil {
		return 0, false
	}
	last := binary.LittleEndian.Uint32(before[1:])
	if c.machine == elf.EM_AARCH64 {
		if last>>26 == 0b100101 { // BL, with a signed count of instructions in 26 bits
			return pc - 4 + uint64(int32(last<<6)>>4), true
		}
		return 0, last&0xfffffc1f == 0xd63f0000 // BLR
	}
	if before[3] == 0xff && before[4]&0xf8 == 0xd0 { // CALL register
		return 0, true
	}
	if before[0] == 0xe8 { // CALL offset
		return pc + uint64(int32(last)), true
	}
	return 0, false
}

// mayCall tells whether the code allows that caller is the return address of callee's function.
func (c *code) mayCall(caller, callee *site) bool {
	switch {
	case callee.injected || caller.outermost:
		return true
	case !caller.followsCall:
		return false
	case caller.callee == 0 || caller.callee == callee.entry:
		return true
	}
	called := c.siteAt(caller.callee)
	return called != nil && called.forwards
}
