package python

import (
	"slices"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// attempts is how often a stack is read before it is dropped. A running thread changes it within microseconds.
const attempts = 3

// rawFrame is a frame before its code object is read.
type rawFrame struct {
	address, code uint64
	// instruction is an address since 3.11, and before that an index.
	instruction int64
}

func (p *process) readStack(t *thread, mayRun bool) (frames []record.Frame, err error) {
	var buffer, second [reader.MaxFrames]rawFrame
	for range attempts {
		var raw []rawFrame
		if raw, err = p.walk(t, buffer[:0]); err != nil {
			continue
		}
		if mayRun {
			var again []rawFrame
			if again, err = p.walk(t, second[:0]); err != nil {
				continue
			}
			raw = confirmed(raw, again)
		}
		if frames, err = p.resolve(raw); err != nil {
			continue
		}
		if slices.Equal(frames, t.frames) {
			return t.frames, nil // which the sensor knows already
		}
		return frames, nil
	}
	return nil, err
}

// confirmed cuts a running thread's stack down to the callers that a second walk saw too, and the function that they
// called. Calls that last under a microsecond come and go during one copy, which may then join parts of different ones.
func confirmed(stack, again []rawFrame) []rawFrame {
	innermost := 0
	for i, frame := range stack[:min(len(stack), reader.MaxFrames/2)] { // a deep stack's walks end at different frames
		if !slices.ContainsFunc(again, func(other rawFrame) bool { return other.address == frame.address && other.code == frame.code }) {
			innermost = i
		}
	}
	return stack[innermost:]
}

// walk copies the chain of frames as quickly as it can, the innermost first, and leaves their names for later.
func (p *process) walk(t *thread, raw []rawFrame) ([]rawFrame, error) {
	l := &p.layout
	address, err := reader.Word(p.memory, t.state+l.frame)
	if err == nil && address != 0 && (l.minor == 11 || l.minor == 12) {
		address, err = reader.Word(p.memory, address+l.inCFrame)
	}
	if err != nil {
		return nil, err
	}
	p.pages.forget()
	var visited [2 * reader.MaxFrames]uint64 // every other frame may mark a call from C
	for step := 0; address != 0 && len(raw) < reader.MaxFrames; step++ {
		if step == len(visited) || slices.Contains(visited[:step], address) {
			return nil, errTorn
		}
		visited[step] = address
		frame, err := p.pages.read(p.memory, address)
		if err != nil {
			return nil, err
		}
		address = frame.word(l.caller)
		switch {
		case l.minor <= 10:
			// The innermost frame may have returned just now. It still has its caller, unless it went to a list of free frames.
			if frame.word(objectRefs) == 0 && (step > 0 || address == 0) {
				return nil, errTorn
			}
			raw = append(raw, rawFrame{visited[step], frame.word(l.code), int64(frame.int32(l.instruction))})
		case frame[l.owner] < firstForeignOwner:
			const tagBits = 3 // 3.14 keeps flags in the pointer
			raw = append(raw, rawFrame{visited[step], frame.word(l.code) &^ tagBits, int64(frame.word(l.instruction))})
		}
	}
	return raw, nil
}

func (p *process) resolve(raw []rawFrame) ([]record.Frame, error) {
	frames := make([]record.Frame, 0, len(raw))
	for i, frame := range raw {
		c, err := p.codeAt(frame.code)
		if err != nil {
			return nil, err
		}
		offset, valid := p.bytecodeOffset(frame, c)
		// A generator loses its caller when it yields, so a stack that ends in one was cut short.
		cutShort := c.resumable && i == len(raw)-1 && len(raw) < reader.MaxFrames
		if !valid || cutShort {
			return nil, errTorn
		}
		if c.firstLine > 0 { // the interpreter's own trampolines have no source
			frames = append(frames, record.Frame{Function: c.name, File: c.file, Line: c.lineAt(p.layout.minor, offset)})
		}
	}
	return frames, nil
}

// bytecodeOffset is how many bytes into its code a frame is. One that has not started is just before it.
func (p *process) bytecodeOffset(frame rawFrame, c *code) (offset int, valid bool) {
	switch p.layout.minor {
	case 9:
		return int(frame.instruction), frame.instruction >= -1
	case 10:
		return int(frame.instruction) * instructionBytes, frame.instruction >= -1
	}
	offset = int(frame.instruction - int64(frame.code+p.layout.bytecode))
	return offset, offset >= -instructionBytes && offset/instructionBytes < c.instructions
}

// pageCache holds the pages that one walk has copied. Since 3.11 a thread's frames lie side by side, so one copy
// has many of them as they were at one moment, and saves a system call for each.
type pageCache struct {
	pages [4]struct {
		start uint64
		data  [pageBytes]byte
	}
	used  int
	split [frameBytes]byte
}

const pageBytes = 4096

func (c *pageCache) forget() { c.used = 0 }

// read gives frameBytes from an address, valid until the next read.
func (c *pageCache) read(memory reader.Memory, address uint64) (block, error) {
	start, within := address&^(pageBytes-1), address%pageBytes
	if within+frameBytes > pageBytes {
		// A small frame may end a mapping, so a part of the read is enough.
		size, err := memory.ReadAt(c.split[:], int64(address))
		if size >= smallestFrame {
			clear(c.split[size:])
			err = nil
		}
		return c.split[:], err
	}
	for i := range min(c.used, len(c.pages)) {
		if c.pages[i].start == start {
			return c.pages[i].data[within:], nil
		}
	}
	page := &c.pages[c.used%len(c.pages)]
	c.used++
	page.start = start
	_, err := memory.ReadAt(page.data[:], int64(start))
	return page.data[within:], err
}

// smallestFrame is a _PyInterpreterFrame with no variables.
const smallestFrame = 72
