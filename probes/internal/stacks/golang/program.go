package golang

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"regexp"
	"slices"

	"podtriage/probes/internal/stacks/reader"
)

const (
	// maxScanBytes bounds the search of one section, which is read in pieces of scanPieceBytes.
	maxScanBytes   = 32 << 20
	scanPieceBytes = 64 << 10
	// maxBuildInfoBytes covers the version and the main module, which come before the dependencies.
	maxBuildInfoBytes = 4096
	// tableMagic starts a pclntab, since Go 1.20.
	tableMagic = 0xfffffff1
	// maxTableHeaderBytes is above the size of runtime.pcHeader, with the padding after it.
	maxTableHeaderBytes = 256
	// maxListCapacity is above that of any list of goroutines, and below the heap's addresses.
	maxListCapacity = 1 << 28
)

// Fields of runtime.moduledata, in words. The first six are slices.
const (
	moduleNames, moduleUnits, moduleFiles              = 1, 4, 7
	moduleValues, moduleFunctions, moduleIndex         = 10, 13, 16
	moduleText, moduleTextEnd, moduleBSS, moduleBSSEnd = 22, 23, 28, 29
	moduleWords                                        = 44
)

// releasePattern takes go1.26 from go1.26.3 and from go1.26.3-X:experiment, and nothing from a development build.
var releasePattern = regexp.MustCompile(`^go1\.\d+`)

var mainModulePattern = regexp.MustCompile(`\nmod\t([^\t\n]+)\t`)

// program is a Go executable. It needs no symbols and no debug information.
type program struct {
	elf             *elf.File
	version, module string
}

func readProgram(file io.ReaderAt) (program, error) {
	executable, err := elf.NewFile(file)
	if err != nil {
		return program{}, reader.ErrOtherRuntime
	}
	section := executable.Section(".go.buildinfo")
	if section == nil {
		return program{}, reader.ErrOtherRuntime
	}
	data, _ := io.ReadAll(io.LimitReader(section.Open(), maxBuildInfoBytes)) // without it the version is unknown
	p := program{elf: executable}
	p.version, p.module = parseBuildInfo(data)
	return p, nil
}

// parseBuildInfo reads the format of Go 1.18 and later: a header, and two strings with their lengths.
// debug/buildinfo does not find the section in a program that patchelf has changed, as conda's are.
func parseBuildInfo(data []byte) (version, module string) {
	const headerBytes, flagsAt, flagInline = 32, 15, 2
	if len(data) < headerBytes || data[flagsAt]&flagInline == 0 {
		return "", ""
	}
	length, size := binary.Uvarint(data[headerBytes:])
	if size <= 0 || length > uint64(len(data)-headerBytes-size) {
		return "", ""
	}
	rest := data[headerBytes+size:]
	if match := mainModulePattern.FindSubmatch(rest[length:]); match != nil {
		module = string(match[1])
	}
	return string(rest[:length]), module
}

func (p program) layout() (layout, bool) {
	l, known := layouts[releasePattern.FindString(p.version)]
	return l, known && (p.elf.Machine == elf.EM_X86_64 || p.elf.Machine == elf.EM_AARCH64)
}

// section gives the first of the named sections that the program has, or nil.
func (p program) section(names ...string) *elf.Section {
	for _, name := range names {
		if s := p.elf.Section(name); s != nil {
			return s
		}
	}
	return nil
}

// hasFunction searches the names at the start of the pclntab. It needs no access to the process's memory.
func (p program) hasFunction(name string) bool {
	// Before Go 1.26 a PIE has its table in one of the last two.
	section := p.section(".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro")
	if section == nil || section.ReaderAt == nil {
		return false
	}
	wanted, found := []byte("\x00"+name+"\x00"), false
	_ = scan(section, 0, section.Size, len(wanted), func(_ uint64, piece []byte) bool { // what cannot be read is not found
		found = bytes.Contains(piece, wanted)
		return found
	})
	return found
}

// scan calls visit with pieces of a range, each with the given overlap into the next, until it returns true.
func scan(from io.ReaderAt, start, size uint64, overlap int, visit func(address uint64, piece []byte) bool) error {
	buffer := make([]byte, scanPieceBytes+overlap)
	size = min(size, maxScanBytes)
	for done := uint64(0); done < size; done += scanPieceBytes {
		piece := buffer[:min(uint64(len(buffer)), size-done)]
		if _, err := from.ReadAt(piece, int64(start+done)); err != nil {
			return err
		}
		if visit(start+done, piece) {
			return nil
		}
	}
	return nil
}

// findWords gives the first address in a range of memory whose three words match, or 0.
func findWords(memory reader.Memory, start, size uint64, match func(a, b, c uint64) bool) (found uint64, err error) {
	err = scan(memory, start, size, 2*wordBytes, func(address uint64, piece []byte) bool {
		for i := 0; i+3 <= len(piece)/wordBytes && found == 0; i++ {
			if match(word(piece, i), word(piece, i+1), word(piece, i+2)) {
				found = address + uint64(i)*wordBytes
			}
		}
		return found != 0
	})
	return found, err
}

// loadedFile reads the executable by the addresses that it has in the process. Reading its tables
// from memory would map their pages into the app, and charge it for them.
type loadedFile struct {
	segments []*elf.Prog
	bias     uint64
}

func (f loadedFile) ReadAt(into []byte, address int64) (int, error) {
	linked := uint64(address) - f.bias
	i := slices.IndexFunc(f.segments, func(s *elf.Prog) bool { return s.Type == elf.PT_LOAD && linked-s.Vaddr < s.Filesz })
	if i < 0 {
		return 0, reader.ErrBadAddress
	}
	return f.segments[i].ReadAt(into, int64(linked-f.segments[i].Vaddr))
}

// findModule gives runtime.firstmoduledata, which points to the pclntab and then to the names just behind its header.
func (p program) findModule(memory reader.Memory, file loadedFile) ([]byte, error) {
	notFound := errors.New("the runtime's table of functions was not found")
	section := p.section(".go.module", ".noptrdata") // the first exists since Go 1.26
	if section == nil {
		return nil, notFound
	}
	address, err := findWords(memory, section.Addr+file.bias, section.Size, func(header, names, _ uint64) bool {
		var magic [4]byte
		if names <= header || names-header > maxTableHeaderBytes {
			return false
		}
		_, err := file.ReadAt(magic[:], int64(header))
		return err == nil && binary.LittleEndian.Uint32(magic[:]) == tableMagic
	})
	if err != nil {
		return nil, err
	}
	if address == 0 {
		return nil, notFound
	}
	module := make([]byte, moduleWords*wordBytes)
	_, err = memory.ReadAt(module, int64(address))
	return module, err
}

func (p program) newCode(file loadedFile, module []byte, l layout) *code {
	t := &table{
		file:  file,
		names: word(module, moduleNames), units: word(module, moduleUnits), files: word(module, moduleFiles),
		values: word(module, moduleValues), functions: word(module, moduleFunctions), index: word(module, moduleIndex),
		count: int(uint32(word(module, moduleIndex+1))) - 1, // the last row only ends the last function
		text:  word(module, moduleText), textEnd: word(module, moduleTextEnd),
		funcData: word(module, l.goFuncWord), wrapperID: l.wrapperID,
		quantum: 1, scanner: bufio.NewReaderSize(nil, 512),
	}
	if p.elf.Machine == elf.EM_AARCH64 {
		t.quantum = 4
	}
	return &code{table: t, machine: p.elf.Machine, sites: map[uint64]*site{}}
}

// findGoroutines gives the address of runtime.allgs: the slice in .bss whose first element is goroutine 1.
func findGoroutines(memory reader.Memory, module []byte, l layout) (uint64, error) {
	start, end := word(module, moduleBSS), word(module, moduleBSSEnd)
	address, err := findWords(memory, start, end-start, func(array, length, capacity uint64) bool {
		if array == 0 || length == 0 || length > capacity || capacity > maxListCapacity {
			return false
		}
		first, err := reader.Word(memory, array)
		if err != nil {
			return false
		}
		g, ok := l.readGoroutine(memory, first)
		return ok && g.id == 1
	})
	if err == nil && address == 0 {
		err = errors.New("the runtime's list of goroutines was not found")
	}
	return address, err
}
