package reader

import (
	"debug/elf"
	"errors"
	"strconv"
	"strings"

	"podtriage/probes/internal/kernel/procfs"
)

// Mapping is a part of a file in a process's memory: a line of proc_pid_maps(5).
//
//	7f1c2a400000-7f1c2a4f0000 r--p 00000000 08:01 1837 /usr/lib/libpython3.12.so.1.0
type Mapping struct {
	Start, End, Offset uint64
	// Path is in the process's own root. It ends in " (deleted)" if the file has been replaced.
	Path string
}

// MappedFiles lists the mappings that have a file, lowest address first.
func MappedFiles(process procfs.Process) ([]Mapping, error) {
	text, err := process.ReadFile("maps")
	var mappings []Mapping
	for line := range strings.Lines(string(text)) {
		pathAt := strings.IndexByte(line, '/')
		if pathAt < 0 {
			continue
		}
		fields := strings.Fields(line[:pathAt])
		if len(fields) < 3 {
			continue
		}
		start, end, _ := strings.Cut(fields[0], "-")
		path := strings.Clone(strings.TrimSuffix(line[pathAt:], "\n"))
		mappings = append(mappings, Mapping{Start: hex(start), End: hex(end), Offset: hex(fields[2]), Path: path})
	}
	return mappings, err
}

func hex(digits string) uint64 {
	number, _ := strconv.ParseUint(digits, 16, 64) // the kernel wrote it
	return number
}

// LoadBias is what to add to an address in an ELF file to get that in the process. It is 0 unless the file is
// a shared library or a PIE. first is the file's lowest mapping.
func LoadBias(file *elf.File, first Mapping) (uint64, error) {
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD {
			return first.Start - first.Offset - (segment.Vaddr - segment.Off), nil
		}
	}
	return 0, errors.New("the program has no segment to load")
}
