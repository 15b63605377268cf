// Package hsperfdata reads the file in which a HotSpot JVM publishes its counters, as jstat does.
package hsperfdata

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"podtriage/probes/internal/kernel/procfs"
)

// maxFileBytes is many times the 32 or 64 KiB that a JVM writes.
const maxFileBytes = 2 << 20

// The strings that are read. Others hold the app's command line.
const (
	// Capabilities is a row of digits. The first is 1 if the JVM lets tools attach.
	Capabilities   = "sun.rt.jvmCapabilities"
	JavaVersion    = "java.property.java.version"
	FirstCollector = "sun.gc.collector.0.name"
)

// Counters are a file's entries, by name.
type Counters struct {
	Numbers map[string]int64
	Strings map[string]string
}

// Path gives the file that the process has mapped, or "" if it has none.
func Path(process procfs.Process) string {
	maps, _ := process.ReadFile("maps") // without access there is no file to read either
	for line := range strings.Lines(string(maps)) {
		if strings.Contains(line, "/hsperfdata_") {
			return process.Path("root") + strings.TrimSpace(line[strings.IndexByte(line, '/'):])
		}
	}
	return ""
}

// Read reads an hsperfdata file. A missing or invalid one gives no entries.
func Read(path string) Counters {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return Counters{}
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxFileBytes)) // after a read error, Parse finds the data invalid
	return Parse(data)
}

// Parse follows PerfDataPrologue and PerfDataEntry in HotSpot's perfMemory.hpp.
func Parse(data []byte) Counters {
	const (
		magic                              = "\xca\xfe\xc0\xc0"
		orderAt, firstEntryAt, prologue    = 4, 24, 32
		nameAt, typeAt, valueAt, entryHead = 4, 12, 16, 20
		long, longBytes                    = 'J', 8
	)
	if len(data) < prologue || !bytes.HasPrefix(data, []byte(magic)) {
		return Counters{}
	}
	var order binary.ByteOrder = binary.LittleEndian
	if data[orderAt] == 0 {
		order = binary.BigEndian
	}
	counters := Counters{Numbers: map[string]int64{}, Strings: map[string]string{}}
	rest := data[min(int(order.Uint32(data[firstEntryAt:])), len(data)):]
	for len(rest) >= entryHead {
		length := int(order.Uint32(rest))
		if length < entryHead || length > len(rest) {
			break
		}
		entry := rest[:length]
		rest = rest[length:]
		name := untilNUL(entry[min(int(order.Uint32(entry[nameAt:])), length):])
		value := entry[min(int(order.Uint32(entry[valueAt:])), length):]
		switch {
		case entry[typeAt] == long && len(value) >= longBytes:
			counters.Numbers[name] = int64(order.Uint64(value))
		case slices.Contains([]string{Capabilities, JavaVersion, FirstCollector}, name):
			counters.Strings[name] = untilNUL(value)
		}
	}
	return counters
}

func untilNUL(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}
