package hotspot

import (
	"debug/elf"
	"encoding/binary"
	"errors"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/shared/hsperfdata"
	"podtriage/probes/internal/stacks/reader"
)

// maxFields is above the 800 or so fields that a JVM describes.
const maxFields = 4000

var errNoCounters = errors.New("the JVM's counters were not found")

// readCounters takes them from the hsperfdata file or, with no file, from where the JVM then keeps the same bytes.
// A JVM makes no file if its UID is not in /etc/passwd, as is common in pods.
func readCounters(process procfs.Process, library reader.Mapping) (hsperfdata.Counters, error) {
	if path := hsperfdata.Path(process); path != "" {
		return hsperfdata.Read(path), nil
	}
	memory := reader.ProcessMemory(process.PID)
	exports, err := readExports(process, library, memory)
	if err != nil {
		return hsperfdata.Counters{}, err
	}
	start, end := staticField(memory, exports, "PerfMemory", "_start"), staticField(memory, exports, "PerfMemory", "_top")
	if start == 0 || end-start > reader.MaxRead {
		return hsperfdata.Counters{}, errNoCounters
	}
	data := make([]byte, end-start)
	if _, err := memory.ReadAt(data, int64(start)); err != nil {
		return hsperfdata.Counters{}, err
	}
	return hsperfdata.Parse(data), nil
}

// exports is how a JVM describes its own data to debuggers (vmStructs.hpp): a table of fields, and the layout of its rows.
type exports struct{ table, rowBytes, typeAt, nameAt, addressAt uint64 }

func readExports(process procfs.Process, library reader.Mapping, memory reader.Memory) (found exports, err error) {
	file, err := elf.Open(process.Path("root") + library.Path)
	if err != nil {
		return found, errNoCounters
	}
	defer file.Close()
	bias, biasErr := reader.LoadBias(file, library)
	symbols, symbolsErr := file.DynamicSymbols()
	if biasErr != nil || symbolsErr != nil {
		return found, errNoCounters
	}
	wanted := map[string]*uint64{
		"gHotSpotVMStructs":                    &found.table,
		"gHotSpotVMStructEntryArrayStride":     &found.rowBytes,
		"gHotSpotVMStructEntryTypeNameOffset":  &found.typeAt,
		"gHotSpotVMStructEntryFieldNameOffset": &found.nameAt,
		"gHotSpotVMStructEntryAddressOffset":   &found.addressAt,
	}
	for _, symbol := range symbols {
		if into := wanted[symbol.Name]; into != nil && err == nil {
			*into, err = reader.Word(memory, bias+symbol.Value)
		}
	}
	return found, err
}

// staticField gives the value of one of the JVM's static pointers, or 0.
func staticField(memory reader.Memory, e exports, class, field string) uint64 {
	follow := func(address uint64, size int) []byte {
		data := make([]byte, size)
		pointer, _ := reader.Word(memory, address)
		_, _ = memory.ReadAt(data, int64(pointer)) // what cannot be read is zeros, and matches nothing
		return data
	}
	holds := func(address uint64, text string) bool { return string(follow(address, len(text)+1)) == text+"\x00" }
	for i := range uint64(maxFields) {
		row := e.table + i*e.rowBytes
		if holds(row+e.typeAt, class) && holds(row+e.nameAt, field) {
			return binary.LittleEndian.Uint64(follow(row+e.addressAt, 8))
		}
	}
	return 0
}
