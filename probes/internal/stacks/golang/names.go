package golang

import (
	"encoding/binary"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// maxNamedFrames bounds the frames that are kept for reuse, to about 2 MiB.
const maxNamedFrames = 32 << 10

// namedStack is a stack's frames, and what they say of a goroutine that has stopped there.
type namedStack struct {
	frames            []record.Frame
	parked, inSyscall record.Activity
	// polls is set where it waits for a file descriptor.
	polls bool
}

// namer turns addresses into names. Goroutines share few stacks, so it keeps its answers.
type namer struct {
	table  *table
	byPC   map[uint64][]record.Frame
	stacks map[string]namedStack
	kept   int
	key    []byte
}

func newNamer(t *table) namer {
	return namer{table: t, byPC: map[uint64][]record.Frame{}, stacks: map[string]namedStack{}}
}

// of gives no frames if any address has no name.
func (n *namer) of(calls []call) namedStack {
	if preempted := fromPreemption(calls); preempted != nil {
		calls = preempted
	}
	calls = calls[:min(len(calls), reader.MaxFrames)]
	n.key = n.key[:0]
	for _, c := range calls {
		n.key = binary.LittleEndian.AppendUint64(n.key, c.instruction())
	}
	named, known := n.stacks[string(n.key)]
	if known {
		return named
	}
	if n.kept > maxNamedFrames {
		clear(n.byPC)
		clear(n.stacks)
		n.kept = 0
	}
	frames := n.frames(calls)
	named = namedStack{frames: frames, parked: parkedActivity(frames), inSyscall: syscallActivity(frames), polls: polls(frames)}
	n.stacks[string(n.key)] = named
	n.kept += len(calls) + len(frames)
	return named
}

func (n *namer) frames(calls []call) []record.Frame {
	frames := make([]record.Frame, 0, len(calls))
	for _, c := range calls {
		if c.outermost {
			break
		}
		here, known := n.byPC[c.instruction()]
		if !known {
			var err error
			if here, err = n.table.frames(c.instruction()); err != nil {
				return nil
			}
			n.byPC[c.instruction()] = here
			n.kept += 4 * len(here) // these hold the strings
		}
		frames = append(frames, here...)
	}
	return frames[:min(len(frames), reader.MaxFrames)]
}

// instruction is an address within the frame's line. A return address may already belong to the next one.
func (c call) instruction() uint64 {
	if c.exact || c.pc == c.entry {
		return c.pc
	}
	return c.pc - 1
}
