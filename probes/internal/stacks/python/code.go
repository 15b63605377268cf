package python

import (
	"encoding/binary"
	"strings"
)

const (
	maxNameLength     = 1024
	maxLineTableBytes = 128 << 10
	// maxCachedBytes holds some 500 functions. A server may have dozens of workers, each with a cache.
	maxCachedBytes = 256 << 10
)

// code is what we keep of a code object.
type code struct {
	codeHeader
	name, file string
	lineTable  []byte
	// checked is the sample in which the object was last seen to be this one.
	checked int
	// The line that was last looked up, as most frames stay where they are.
	lastOffset, lastLine int
}

// codeHeader is the fields of a code object that never change.
type codeHeader struct {
	nameAt, fileAt, lineTableAt uint64
	firstLine, instructions     int
	resumable                   bool
}

type codeCache struct {
	byAddress map[uint64]*code
	bytes     int
	sample    int
}

func (c *codeCache) nextSample() { c.sample++ }

func (c *codeCache) add(address uint64, entry *code) {
	const overhead = 160
	if c.byAddress == nil || c.bytes > maxCachedBytes {
		c.byAddress, c.bytes = map[uint64]*code{}, 0
	}
	c.byAddress[address] = entry
	c.bytes += overhead + len(entry.name) + len(entry.file) + len(entry.lineTable)
}

// codeAt checks a cached object once a sample, since Python may free it and put another in its place.
func (p *process) codeAt(address uint64) (*code, error) {
	cached := p.codes.byAddress[address]
	if cached != nil && cached.checked == p.codes.sample {
		return cached, nil
	}
	header, err := p.readCodeHeader(address)
	if err != nil {
		return nil, err
	}
	name, err := p.readString(header.nameAt)
	if err != nil {
		return nil, err
	}
	if cached != nil && cached.codeHeader == header && cached.name == name {
		cached.checked = p.codes.sample
		return cached, nil
	}
	c := &code{codeHeader: header, name: name, checked: p.codes.sample}
	if c.file, err = p.readString(header.fileAt); err != nil {
		return nil, err
	}
	if c.lineTable, err = p.readLineTable(header.lineTableAt); err != nil {
		return nil, err
	}
	// Had the object been freed meanwhile, its strings could be any of the app's data by now.
	if again, err := p.readCodeHeader(address); err != nil || again != header {
		return nil, errTorn
	}
	p.codes.add(address, c)
	return c, nil
}

func (p *process) readCodeHeader(address uint64) (codeHeader, error) {
	l := &p.layout
	object, err := p.readObject(address, p.codeType, codeBytes)
	if err != nil {
		return codeHeader{}, err
	}
	header := codeHeader{
		nameAt: object.word(l.name), fileAt: object.word(l.file), lineTableAt: object.word(l.lineTable),
		firstLine: object.int32(l.firstLine), resumable: object.int32(l.flags)&resumableFlags != 0,
	}
	if l.minor >= 11 {
		header.instructions = object.int32(objectSize)
	}
	return header, nil
}

// readObject copies the start of an object, which must be alive and of the given type.
func (p *process) readObject(address, ofType uint64, size int) (block, error) {
	object := make(block, size)
	if _, err := p.memory.ReadAt(object, int64(address)); err != nil {
		return nil, err
	}
	if object.word(objectType) != ofType || object.word(objectRefs) == 0 {
		return nil, errTorn
	}
	return object, nil
}

// readLineTable gives none for a table so large that it must be a generated module's.
func (p *process) readLineTable(address uint64) ([]byte, error) {
	object, err := p.readObject(address, p.bytesType, bytesData)
	if err != nil || object.word(objectSize) > maxLineTableBytes {
		return nil, err
	}
	table := make([]byte, object.word(objectSize))
	_, err = p.memory.ReadAt(table, int64(address+bytesData))
	return table, err
}

// readString reads a compact str, whose characters follow it and take 1, 2 or 4 bytes each.
func (p *process) readString(address uint64) (string, error) {
	const widthShift, widthMask, compact, ascii = 2, 7, 1 << 5, 1 << 6
	object, err := p.readObject(address, p.stringType, stringState+4)
	if err != nil {
		return "", err
	}
	state := object.int32(stringState)
	width := state >> widthShift & widthMask
	if state&compact == 0 || width != 1 && width != 2 && width != 4 {
		return "", errTorn
	}
	start := p.layout.wideText
	if state&ascii != 0 {
		start = p.layout.asciiText
	}
	data := make([]byte, int(min(object.word(objectSize), maxNameLength))*width)
	if _, err := p.memory.ReadAt(data, int64(address+start)); err != nil {
		return "", err
	}
	if state&ascii != 0 {
		return string(data), nil
	}
	var text strings.Builder
	for ; len(data) > 0; data = data[width:] {
		var character [4]byte
		copy(character[:], data[:width])
		text.WriteRune(rune(binary.LittleEndian.Uint32(character[:])))
	}
	return text.String(), nil
}
