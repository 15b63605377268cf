package golang

import "debug/elf"

const (
	// maxStackBytes is the most that the runtime lets a stack grow to.
	maxStackBytes = 2e9
	// maxCalls bounds a walk.
	maxCalls = 1024
	// injectedCallBytes is the room in which a signal handler saves the link register on arm64.
	injectedCallBytes = 16
)

// stackCopy is a part of a goroutine's stack.
type stackCopy struct {
	start uint64
	data  []byte
	// high is the address at which the whole stack ends. It grows down from there.
	high uint64
}

func (s stackCopy) end() uint64 { return s.start + uint64(len(s.data)) }

func (s stackCopy) wordAt(address uint64) (value uint64, ok bool) {
	offset := address - s.start
	if offset >= uint64(len(s.data)) || uint64(len(s.data))-offset < wordBytes {
		return 0, false
	}
	return word(s.data[offset:], 0), true
}

// call is one frame of a stack.
type call struct {
	*site
	// depth is how far its stack pointer is from the stack's end.
	depth uint64
	// slotDepth is the same for the word that holds its pc, or 0 if a register does.
	slotDepth uint64
	// exact is set where the pc is the next instruction to run, and no return address.
	exact bool
}

// unwind appends the frames from the given registers outwards, as runtime/traceback.go finds them.
// It gives nil unless they lead to runtime.goexit, or on past the part that was copied or maxCalls.
func (c *code) unwind(calls []call, stack stackCopy, at registers) []call {
	slot, exact := stack.high, false
	for range maxCalls {
		s := c.siteAt(at.pc)
		if s == nil || at.sp < stack.start || at.sp > stack.high {
			return nil
		}
		calls = append(calls, call{site: s, depth: stack.high - at.sp, slotDepth: stack.high - slot, exact: exact})
		if s.outermost {
			return calls
		}
		var copied bool
		at, slot, copied = c.caller(stack, s, at)
		if !copied && stack.end() < stack.high {
			return calls
		}
		if !copied {
			return nil
		}
		exact = s.injected
	}
	return calls
}

// caller steps one frame out. The slot is the address that held the caller's pc, or stack.high if none did.
func (c *code) caller(stack stackCopy, s *site, at registers) (caller registers, slot uint64, copied bool) {
	caller.sp = at.sp + s.frameBytes
	switch {
	case c.machine == elf.EM_X86_64:
		slot = caller.sp
		caller.sp += wordBytes
	case s.frameBytes == 0:
		return registers{pc: at.lr, sp: at.sp}, stack.high, true
	default:
		slot = at.sp
	}
	caller.pc, copied = stack.wordAt(slot)
	if copied && s.injected && c.machine == elf.EM_AARCH64 {
		caller.lr, copied = stack.wordAt(caller.sp)
		caller.sp += injectedCallBytes
	}
	return caller, slot, copied
}

// unwindFromSlot takes a word of the stack for a return address, and gives the frames that this implies.
// It gives nil unless the code agrees with every call on the way to runtime.goexit.
func (c *code) unwindFromSlot(stack stackCopy, slot uint64) []call {
	pc, _ := stack.wordAt(slot)
	if s := c.siteAt(pc); s == nil || !s.followsCall {
		return nil
	}
	sp := slot + wordBytes
	if c.machine == elf.EM_AARCH64 {
		// The callee's frame lies between, and begins with the frame pointer of its caller.
		framePointer, _ := stack.wordAt(slot - wordBytes)
		sp = framePointer + wordBytes
	}
	if sp <= slot {
		return nil
	}
	calls := c.unwind(nil, stack, registers{pc: pc, sp: sp})
	if len(calls) == 0 || !calls[len(calls)-1].outermost || calls[len(calls)-1].depth > maxOutermostDepth {
		return nil
	}
	for i, caller := range calls[1:] {
		if !c.mayCall(caller.site, calls[i].site) {
			return nil
		}
	}
	calls[0].slotDepth = stack.high - slot
	return calls
}

// maxOutermostDepth is above the few words that the runtime leaves free at the end of a new stack.
const maxOutermostDepth = 64
