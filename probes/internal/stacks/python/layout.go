package python

import (
	"encoding/binary"
	"errors"

	"podtriage/probes/internal/stacks/reader"
)

// The minor versions of Python 3 that are read.
const oldestMinor, newestMinor = 9, 14

// layout is where a version keeps each field that we read, as offsetof gives it for CPython's headers.
// Up to 3.12 nothing before these fields depends on the C library or on which of our architectures it is.
type layout struct {
	minor int

	// In _PyRuntimeState and PyInterpreterState. Before 3.12, gil is in the former. Since, it is a pointer in the latter.
	firstInterpreter, nextInterpreter, firstThread, gil uint64
	// In PyThreadState. In 3.11 and 3.12, frame points to a _PyCFrame, which has the frame at inCFrame.
	nextThread, interpreter, pthread, frame, inCFrame uint64
	// In PyFrameObject, or since 3.11 in _PyInterpreterFrame.
	caller, code, instruction, owner uint64
	// In PyCodeObject. bytecode is a part of it since 3.11.
	name, file, lineTable, firstLine, flags, bytecode uint64
	// The sizes of PyASCIIObject and PyCompactUnicodeObject, after which the text follows.
	asciiText, wideText uint64
}

// What is the same in all versions.
const (
	objectRefs, objectType, objectSize = 0, 8, 16
	bytesData, stringState             = 32, 32
	// In struct _gil_runtime_state, whose size is that under glibc on arm64, the largest.
	gilHolder, gilLocked, gilCondition, gilBytes = 8, 16, 32, 224
	// firstForeignOwner is the least owner of a frame that marks a call from C, and runs no Python.
	firstForeignOwner = 3
	// resumableFlags mark the code of a generator, a coroutine or an asynchronous generator.
	resumableFlags = 0x20 | 0x80 | 0x200
)

var fixedLayouts = map[int]layout{
	9: {
		firstInterpreter: 32, firstThread: 8, gil: 352,
		nextThread: 8, interpreter: 16, pthread: 176, frame: 24,
		caller: 24, code: 32, instruction: 104,
		name: 112, file: 104, lineTable: 120, firstLine: 40, flags: 36,
		asciiText: 48, wideText: 72,
	},
	10: {
		firstInterpreter: 32, firstThread: 8, gil: 352,
		nextThread: 8, interpreter: 16, pthread: 176, frame: 24,
		caller: 24, code: 32, instruction: 96,
		name: 112, file: 104, lineTable: 120, firstLine: 40, flags: 36,
		asciiText: 48, wideText: 72,
	},
	11: {
		firstInterpreter: 40, firstThread: 16, gil: 360,
		nextThread: 8, interpreter: 16, pthread: 152, frame: 56, inCFrame: 8,
		caller: 48, code: 32, instruction: 56, owner: 69,
		name: 128, file: 112, lineTable: 136, firstLine: 72, flags: 48, bytecode: 184,
		asciiText: 48, wideText: 72,
	},
	12: {
		firstInterpreter: 40, firstThread: 72, gil: 384,
		nextThread: 8, interpreter: 16, pthread: 136, frame: 56, inCFrame: 0,
		caller: 8, code: 0, instruction: 56, owner: 70,
		name: 128, file: 112, lineTable: 136, firstLine: 68, flags: 48, bytecode: 192,
		asciiText: 40, wideText: 56,
	},
}

// publishedAt is where each offset stands in _Py_DebugOffsets, the table with which _PyRuntime begins since 3.13.
var publishedAt = map[int]layout{
	13: {
		firstInterpreter: 40, nextInterpreter: 64, firstThread: 72, gil: 112,
		nextThread: 168, interpreter: 176, pthread: 192, frame: 184,
		caller: 232, code: 240, instruction: 248, owner: 264,
		name: 296, file: 280, lineTable: 304, firstLine: 312, bytecode: 344,
	},
	14: {
		firstInterpreter: 40, nextInterpreter: 64, firstThread: 72, gil: 120,
		nextThread: 192, interpreter: 200, pthread: 216, frame: 208,
		caller: 256, code: 264, instruction: 272, owner: 288,
		name: 336, file: 320, lineTable: 344, firstLine: 352, bytecode: 384,
	},
}

// The structs are read in one piece of these sizes, so the fields that we need must lie within.
const threadBytes, frameBytes, codeBytes = 192, 112, 144

var (
	errFreeThreaded = errors.New("free-threaded builds are not read")
	errOtherLayout  = errors.New("this build lays out its memory in an unknown way")
)

// layoutOf gives the layout of a version, which the interpreter at runtime may have to tell.
func layoutOf(minor int, memory reader.Memory, runtime uint64) (layout, error) {
	table := make(block, 392)
	if _, err := memory.ReadAt(table, int64(runtime)); err != nil {
		return layout{}, err
	}
	if fixed, found := fixedLayouts[minor]; found {
		fixed.minor = minor
		return fixed, nil
	}
	const cookie, freeThreadedAt = "xdebugpy", 16
	at, found := publishedAt[minor]
	if !found || string(table[:len(cookie)]) != cookie {
		return layout{}, errOtherLayout
	}
	if table.word(freeThreadedAt) != 0 {
		return layout{}, errFreeThreaded
	}
	l := layout{
		minor: minor, firstInterpreter: table.word(at.firstInterpreter), nextInterpreter: table.word(at.nextInterpreter),
		firstThread: table.word(at.firstThread), gil: table.word(at.gil),
		nextThread: table.word(at.nextThread), interpreter: table.word(at.interpreter),
		pthread: table.word(at.pthread), frame: table.word(at.frame),
		caller: table.word(at.caller), code: table.word(at.code), instruction: table.word(at.instruction), owner: table.word(at.owner),
		name: table.word(at.name), file: table.word(at.file), lineTable: table.word(at.lineTable),
		firstLine: table.word(at.firstLine), bytecode: table.word(at.bytecode),
		flags: 48, asciiText: 40, wideText: 56, // as in 3.12
	}
	if max(l.nextThread, l.interpreter, l.pthread, l.frame) > threadBytes-8 ||
		max(l.caller, l.code, l.instruction, l.owner) > frameBytes-8 ||
		max(l.name, l.file, l.lineTable, l.firstLine) > codeBytes-8 {
		return layout{}, errOtherLayout
	}
	return l, nil
}

// block is a copy of a struct.
type block []byte

func (b block) word(at uint64) uint64 { return binary.LittleEndian.Uint64(b[at:]) }
func (b block) int32(at uint64) int   { return int(int32(binary.LittleEndian.Uint32(b[at:]))) }
