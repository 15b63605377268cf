package golang

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sort"
	"strings"

	"podtriage/probes/record"
)

const (
	maxNameBytes = 1024
	// maxValueTableBytes bounds the scan of one function's table. Generated code reaches tens of kilobytes.
	maxValueTableBytes = 256 << 10
	maxInlineDepth     = 64
)

var errNoCode = errors.New("not an address of Go code")

// table reads the program's pclntab (https://go.dev/s/go12symtab), a few bytes at a time. debug/gosym would
// load it whole, which is tens of megabytes for a large program, and knows neither frame sizes nor inlined calls.
type table struct {
	// file is the executable, by the addresses that it has in the process.
	file io.ReaderAt
	// The parts of the table, as runtime.moduledata has them.
	names, units, files, values, functions, index, funcData uint64
	count                                                   int
	text, textEnd                                           uint64
	// quantum is the size of the smallest instruction.
	quantum   uint64
	wrapperID uint8
	scanner   *bufio.Reader
}

// funcHeader is runtime._func. The offsets of its PCDATA tables follow it, and then those of its FUNCDATA.
type funcHeader struct {
	Entry, Name           uint32
	_                     [2]uint32
	FrameSizes            uint32
	Files, Lines          uint32
	PCDataCount, Unit     uint32
	_                     uint32
	ID, Flags, _, NumData uint8
}

const (
	funcHeaderBytes = 44
	flagAssembly    = 1 << 2
	pcDataInlining  = 2
	funcDataInlined = 3
)

// inlinedCall is runtime.inlinedCall.
type inlinedCall struct {
	ID             uint8
	_              [3]byte
	Name, ParentPC uint32
	_              uint32
}

const inlinedCallBytes = 16

type function struct {
	funcHeader
	// address is that of the header, and entry that of the first instruction.
	address, entry uint64
}

func (t *table) read(address uint64, into any) error {
	return binary.Read(io.NewSectionReader(t.file, int64(address), funcHeaderBytes), binary.LittleEndian, into)
}

func (t *table) uint32At(address uint64) (uint32, error) {
	var data [4]byte
	_, err := t.file.ReadAt(data[:], int64(address))
	return binary.LittleEndian.Uint32(data[:]), err
}

func (t *table) stringAt(address uint64) (string, error) {
	var data [maxNameBytes]byte
	n, err := t.file.ReadAt(data[:], int64(address))
	text, _, ended := bytes.Cut(data[:n], []byte{0})
	if ended {
		err = nil
	}
	return string(text), err
}

func (t *table) holds(pc uint64) bool { return t.text <= pc && pc < t.textEnd }

func (t *table) functionAt(pc uint64) (function, error) {
	const rowBytes = 8 // the function's entry, then the offset of its header
	if !t.holds(pc) {
		return function{}, errNoCode
	}
	next := sort.Search(t.count, func(i int) bool {
		entry, err := t.uint32At(t.index + uint64(i)*rowBytes)
		return err != nil || t.text+uint64(entry) > pc
	})
	if next == 0 {
		return function{}, errNoCode
	}
	offset, err := t.uint32At(t.index + uint64(next-1)*rowBytes + 4)
	if err != nil {
		return function{}, err
	}
	f := function{address: t.functions + uint64(offset)}
	err = t.read(f.address, &f.funcHeader)
	f.entry = t.text + uint64(f.Entry)
	return f, err
}

// valueAt looks pc up in one of a function's tables, which are pairs of varints: a change of value, and of pc.
func (t *table) valueAt(f function, offset uint32, pc uint64) (int64, error) {
	if offset == 0 {
		return 0, errNoCode
	}
	t.scanner.Reset(io.NewSectionReader(t.file, int64(t.values+uint64(offset)), maxValueTableBytes))
	value, end := int64(-1), f.entry
	for first := true; end <= pc; first = false {
		change, err := binary.ReadVarint(t.scanner)
		if err != nil || change == 0 && !first {
			return 0, errNoCode
		}
		length, err := binary.ReadUvarint(t.scanner)
		if err != nil {
			return 0, errNoCode
		}
		value += change
		end += length * t.quantum
	}
	return value, nil
}

// frames gives the calls that were inlined at pc, innermost first, and then the function that holds them.
// It leaves out the wrappers that the compiler made.
func (t *table) frames(pc uint64) ([]record.Frame, error) {
	f, err := t.functionAt(pc)
	if err != nil {
		return nil, err
	}
	var found []record.Frame
	for range maxInlineDepth {
		call, inlined, err := t.callAt(f, pc)
		if err != nil {
			return nil, err
		}
		if call.ID != t.wrapperID {
			here, err := t.locate(f, pc, call.Name)
			if err != nil {
				return nil, err
			}
			found = append(found, here)
		}
		if !inlined {
			return found, nil
		}
		pc = f.entry + uint64(call.ParentPC)
	}
	return nil, errNoCode
}

// callAt gives the innermost call that was inlined at pc, or else the function itself.
func (t *table) callAt(f function, pc uint64) (call inlinedCall, inlined bool, err error) {
	call = inlinedCall{ID: f.ID, Name: f.Name}
	if f.PCDataCount <= pcDataInlining || f.NumData <= funcDataInlined {
		return call, false, nil
	}
	offsets := f.address + funcHeaderBytes
	indexes, indexErr := t.uint32At(offsets + 4*pcDataInlining)
	tree, treeErr := t.uint32At(offsets + 4*uint64(f.PCDataCount) + 4*funcDataInlined)
	if err := errors.Join(indexErr, treeErr); err != nil || indexes == 0 || tree == math.MaxUint32 {
		return call, false, err
	}
	index, err := t.valueAt(f, indexes, pc)
	if err != nil || index < 0 {
		return call, false, err
	}
	err = t.read(t.funcData+uint64(tree)+uint64(index)*inlinedCallBytes, &call)
	return call, true, err
}

func (t *table) locate(f function, pc uint64, name uint32) (record.Frame, error) {
	function, nameErr := t.stringAt(t.names + uint64(name))
	line, lineErr := t.valueAt(f, f.Lines, pc)
	number, numberErr := t.valueAt(f, f.Files, pc)
	offset, offsetErr := t.uint32At(t.units + 4*(uint64(f.Unit)+uint64(number)))
	file, fileErr := t.stringAt(t.files + uint64(offset))
	frame := record.Frame{Function: withoutTypeArguments(function), File: file, Line: int(line)}
	return frame, errors.Join(nameErr, lineErr, numberErr, offsetErr, fileErr)
}

// withoutTypeArguments writes a generic function as the runtime prints it: slices.Sort[...].
func withoutTypeArguments(name string) string {
	start, end := strings.IndexByte(name, '['), strings.LastIndexByte(name, ']')
	switch {
	case start < 0:
		return name
	case end < start: // the name was cut
		return name[:start] + "[...]"
	}
	return name[:start] + "[...]" + name[end+1:]
}
