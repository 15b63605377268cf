package golang

import "slices"

// A running goroutine has its registers in the CPU, where only a pause could read them. Its stack holds the
// return addresses of calls that are in progress, and beyond them those of calls that have returned, which look
// the same. Two signs show that a call is in progress:
//
//   - The goroutine wrote beneath the call's return address between two copies, taken a moment apart.
//   - A loop that keeps to registers writes nothing. But the scheduler preempts a goroutine that has run
//     for 10 ms, with a call of runtime.asyncPreempt, which leaves the loop's address on the stack.
//
// With neither sign, the sample has no frames.

const (
	// maxLoops is how many preempted stacks are remembered.
	maxLoops = 32
	// maxUnwinds bounds the search of one stack, which may be full of old return addresses.
	maxUnwinds = 64
)

// runningStacks finds the frames of goroutines that run.
type runningStacks struct {
	code *code
	// loops are the stacks at which goroutines were preempted, one for each path of calls, oldest first.
	// They name a loop from its first instruction on, and in goroutines that run too briefly to be preempted.
	loops [][]call
}

// find gives the frames, or nil. The copies are of the same addresses, up to the stack's end.
func (r *runningStacks) find(before, after stackCopy) []call {
	written := deepestWrite(before, after)
	loop := r.preemptedAt(after)
	if loop != nil {
		r.remember(loop)
	} else {
		loop = r.knownLoop(after)
	}
	if loop != nil && written >= after.high-loop[0].depth {
		return loop
	}
	calls := r.search(after, written, func(*site) bool { return true })
	if calls == nil {
		return nil
	}
	if preempted := fromPreemption(calls); preempted != nil {
		return preempted
	}
	if callee := r.code.siteAt(calls[0].callee); callee != nil && !callee.forwards {
		// The function that it called made no call itself, so only the line of its start is known.
		calls = slices.Insert(calls, 0, call{site: callee, exact: true})
	}
	return calls
}

// deepestWrite gives the lowest address at which the copies differ, or their end.
func deepestWrite(before, after stackCopy) uint64 {
	words := len(after.data) / wordBytes
	for i := range words {
		if word(before.data, i) != word(after.data, i) {
			return after.start + uint64(i)*wordBytes
		}
	}
	return after.end()
}

// search gives the deepest chain of calls that starts with a wanted return address at or above from.
func (r *runningStacks) search(stack stackCopy, from uint64, wanted func(*site) bool) []call {
	tries := 0
	for slot := from; slot < stack.end() && tries < maxUnwinds; slot += wordBytes {
		pc, _ := stack.wordAt(slot)
		if s := r.code.siteAt(pc); s == nil || !s.followsCall || !wanted(s) {
			continue
		}
		if calls := r.code.unwindFromSlot(stack, slot); calls != nil {
			return calls
		}
		tries++
	}
	return nil
}

// preemptedAt gives the frames at which the goroutine was preempted, if none of them has made another call since.
func (r *runningStacks) preemptedAt(stack stackCopy) []call {
	return fromPreemption(r.search(stack, stack.start, func(s *site) bool { return s.injected }))
}

// fromPreemption leaves out the frames that a preemption added. It gives nil if there was none.
func fromPreemption(calls []call) []call {
	if i := slices.IndexFunc(calls, func(c call) bool { return c.exact }); i >= 0 {
		return calls[i:]
	}
	return nil
}

func (r *runningStacks) remember(loop []call) {
	r.loops = slices.DeleteFunc(r.loops, func(known []call) bool { return samePath(known, loop) })
	if len(r.loops) == maxLoops {
		r.loops = slices.Delete(r.loops, 0, 1)
	}
	r.loops = append(r.loops, loop)
}

func samePath(a, b []call) bool {
	return a[0].entry == b[0].entry && slices.EqualFunc(a[1:], b[1:], func(x, y call) bool { return x.pc == y.pc })
}

// knownLoop gives the remembered loop whose callers are all on the stack, if there is just one.
func (r *runningStacks) knownLoop(stack stackCopy) []call {
	var found []call
	for _, loop := range r.loops {
		if !callersAreOn(stack, loop) {
			continue
		}
		if found != nil {
			return nil
		}
		found = loop
	}
	return found
}

func callersAreOn(stack stackCopy, loop []call) bool {
	if len(loop) < 2 || loop[1].callee != loop[0].entry {
		return false // an indirect call may lead elsewhere this time
	}
	for _, caller := range loop[1:] {
		if pc, _ := stack.wordAt(stack.high - caller.slotDepth); pc != caller.pc {
			return false
		}
	}
	return true
}
