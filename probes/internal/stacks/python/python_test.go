package python

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// The sensor's tests read real interpreters. These give the reader memory that no healthy one has.

// Addresses in an image.
const (
	atRuntime, atInterpreter, atGIL, atThread, atCFrame, atPthread = 8, 420, 830, 900, 1100, 1120
	atInner, atOuter, atInnerCode, atOuterCode                     = 1200, 1320, 1440, 1680
	atInnerName, atOuterName, atFile, atLineTable                  = 1920, 2000, 2080, 2160
	tid                                                            = 77
)

var (
	imageExports = exports{runtime: atRuntime, codeType: 1, stringType: 2, bytesType: 3}
	imageStack   = []record.Frame{{Function: "inner", File: "app.py", Line: 11}, {Function: "outer", File: "app.py", Line: 21}}
)

// image is the memory of an interpreter with one thread, which has imageStack.
type image []byte

func (m image) put(at, value uint64) { binary.LittleEndian.PutUint64(m[at:], value) }

func (m image) putObject(at, ofType uint64, size int) {
	m.put(at+objectRefs, 1)
	m.put(at+objectType, ofType)
	m.put(at+objectSize, uint64(size))
}

func (m image) putString(l layout, at uint64, text string) {
	m.putObject(at, imageExports.stringType, len(text))
	m[at+stringState] = 1<<2 | 1<<5 | 1<<6
	copy(m[at+l.asciiText:], text)
}

func newImage(minor int) image {
	m, l := make(image, pageBytes), fixedLayouts[minor]
	m.put(atRuntime+l.firstInterpreter, atInterpreter)
	m.put(atInterpreter+l.firstThread, atThread)
	if minor == 12 {
		m.put(atInterpreter+l.gil, atGIL)
	}
	m.put(atThread+l.interpreter, atInterpreter)
	m.put(atThread+l.pthread, atPthread)
	m.put(atPthread+48, tid)
	m.put(atThread+l.frame, atInner)
	if minor >= 11 {
		m.put(atThread+l.frame, atCFrame)
		m.put(atCFrame+l.inCFrame, atInner)
	}
	for i, at := range []struct{ frame, code, name uint64 }{{atInner, atInnerCode, atInnerName}, {atOuter, atOuterCode, atOuterName}} {
		m.put(at.frame+objectRefs, 1)
		m.put(at.frame+l.code, at.code)
		if minor >= 11 {
			m.put(at.frame+l.instruction, at.code+l.bytecode)
		}
		m.putObject(at.code, imageExports.codeType, 4)
		m.put(at.code+l.name, at.name)
		m.put(at.code+l.file, atFile)
		m.put(at.code+l.lineTable, atLineTable)
		m.put(at.code+l.firstLine, uint64(imageStack[i].Line-1))
		m.putString(l, at.name, imageStack[i].Function)
	}
	m.put(atInner+l.caller, atOuter)
	m.putString(l, atFile, "app.py")
	m.putObject(atLineTable, imageExports.bytesType, 2)
	copy(m[atLineTable+bytesData:], map[int][]byte{9: {0, 1}, 10: {8, 1}, 11: {0x80 | 13<<3 | 3, 2}, 12: {0x80 | 13<<3 | 3, 2}}[minor])
	return m
}

type countedMemory struct {
	reader.Memory
	reads int
}

func (c *countedMemory) ReadAt(into []byte, address int64) (int, error) {
	c.reads++
	return c.Memory.ReadAt(into, address)
}

func (m image) open(t testing.TB, minor int) *process {
	found := imageExports
	found.minor = minor
	p, err := newProcess(bytes.NewReader(m), found)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func sampleOf(t *testing.T, p *process, moved bool) (reader.Sample, error) {
	return p.Sample(t.Context(), map[int]reader.OSThread{tid: {Moved: moved, State: record.KernelRunning}})
}

func TestNonsenseIsDroppedAndNeverNamed(t *testing.T) {
	for minor, l := range fixedLayouts {
		for name, spoil := range map[string]func(image){
			"nothing":                 nil,
			"frames in a ring":        func(m image) { m.put(atOuter+l.caller, atInner) },
			"a wild caller":           func(m image) { m.put(atOuter+l.caller, 1<<40) },
			"threads in a ring":       func(m image) { m.put(atThread+l.nextThread, atThread) },
			"a freed thread":          func(m image) { m.put(atThread+l.interpreter, 0) },
			"freed code":              func(m image) { m.put(atInnerCode+objectRefs, 0) },
			"code that is now a str":  func(m image) { m.put(atInnerCode+objectType, imageExports.stringType) },
			"a name that is now data": func(m image) { m.put(atInnerName+objectType, imageExports.bytesType) },
			"a wild instruction":      func(m image) { m.put(atInner+l.instruction, 0xffff0000) },
			"a yielded generator":     func(m image) { m[atOuterCode+l.flags] = 0x20 },
		} {
			m := newImage(minor)
			if spoil != nil {
				spoil(m)
			}
			p := m.open(t, minor)
			got, err := sampleOf(t, p, true)
			if spoil == nil && (len(got.Threads) != 1 || !slices.Equal(got.Threads[0].Frames, imageStack) || got.Threads[0].OSThread != tid) {
				t.Errorf("3.%d: got %+v, %v; want %v", minor, got, err, imageStack)
			}
			if spoil != nil && (len(got.Threads) > 0 || err == nil && got.Dropped != 1) {
				t.Errorf("3.%d with %s: got %+v, want it dropped", minor, name, got)
			}
		}
	}
}

func TestOnlyAThreadThatMovedIsReadAgain(t *testing.T) {
	m := newImage(12)
	p := m.open(t, 12)
	innermost := func(moved bool) string {
		got, err := sampleOf(t, p, moved)
		if err != nil || len(got.Threads) != 1 {
			t.Fatalf("got %+v, %v", got, err)
		}
		return got.Threads[0].Frames[0].Function
	}
	innermost(true)
	// Python gives a new function the very addresses of one that it has just freed.
	m.putString(fixedLayouts[12], atInnerName, "other")
	if still, moved := innermost(false), innermost(true); still != "inner" || moved != "other" {
		t.Errorf("got %s before the thread moved and %s after, want inner and other", still, moved)
	}
}

func TestAnUnknownVersionIsNotGuessed(t *testing.T) {
	const atVersion = 3000
	for name, c := range map[string]struct {
		version uint64
		cookie  string
	}{
		"3.15":              {0x030f00f0, "xdebugpy"},
		"a beta":            {0x030c00b1, ""},
		"4.12":              {0x040c00f0, ""},
		"no table of 3.13":  {0x030d00f0, ""},
		"free-threaded":     {0x030e00f0, "xdebugpy________\x01"},
		"3.8, with no word": {},
	} {
		m, found := make(image, pageBytes), imageExports
		if c.version != 0 {
			found.version = atVersion
		}
		m.put(atVersion, c.version)
		copy(m[atRuntime:], c.cookie)
		var unreadable *reader.Unreadable
		if _, err := newProcess(bytes.NewReader(m), found); !errors.As(err, &unreadable) || unreadable.Reason != record.StacksUnknownVersion {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzSample(f *testing.F) {
	for minor := range fixedLayouts {
		f.Add(uint8(minor-oldestMinor), []byte(newImage(minor)))
	}
	published := newImage(12)
	copy(published[atRuntime:], "xdebugpy")
	f.Add(uint8(13-oldestMinor), []byte(published))
	f.Fuzz(func(t *testing.T, version uint8, data []byte) {
		found, memory := imageExports, &countedMemory{Memory: bytes.NewReader(append(data, make([]byte, pageBytes)...))}
		found.minor = oldestMinor + int(version)%(newestMinor-oldestMinor+1)
		p, err := newProcess(memory, found)
		if err != nil {
			return
		}
		got, _ := p.Sample(t.Context(), map[int]reader.OSThread{tid: {Moved: true, State: record.KernelFutex, Futex: 1 << 20}})
		for _, thread := range got.Threads {
			if len(thread.Frames) == 0 || len(thread.Frames) > reader.MaxFrames {
				t.Errorf("a stack has %d frames", len(thread.Frames))
			}
		}
		const readsPerFrame, readsToList = 12, 4 * maxThreads
		if most := readsToList + (len(p.listed)+1)*attempts*reader.MaxFrames*readsPerFrame; memory.reads > most {
			t.Errorf("%d reads for %d threads", memory.reads, len(p.listed))
		}
	})
}
