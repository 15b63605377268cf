package heap

import (
	"bytes"
	"encoding/binary"
	"strings"
	"time"
)

// counters is what HotSpot's hsperfdata file says of the collectors, since the JVM started.
type counters struct {
	at                      time.Time
	paused                  time.Duration
	collections, full       int64
	oldBytes, oldLimitBytes int64
}

// parseCounters gives nil for what is no such file.
func parseCounters(data []byte, at time.Time) *counters {
	numbers := parseNumbers(data)
	ticksPerSecond := numbers["sun.os.hrt.frequency"]
	if ticksPerSecond <= 0 {
		return nil
	}
	c := &counters{
		at: at, full: numbers["sun.gc.collector.1.invocations"],
		oldBytes: numbers["sun.gc.generation.1.space.0.used"], oldLimitBytes: numbers["sun.gc.generation.1.maxCapacity"],
	}
	for name, value := range numbers {
		switch {
		case !strings.HasPrefix(name, "sun.gc.collector."):
		case strings.HasSuffix(name, ".time"):
			c.paused += time.Duration(float64(value) / float64(ticksPerSecond) * float64(time.Second))
		case strings.HasSuffix(name, ".invocations"):
			c.collections += value
		}
	}
	return c
}

// parseNumbers skips the file's strings, which hold the app's command line. The layout is that of
// PerfDataPrologue and PerfDataEntry in HotSpot's perfMemory.hpp.
func parseNumbers(data []byte) map[string]int64 {
	const (
		magic                              = "\xca\xfe\xc0\xc0"
		orderAt, firstEntryAt, prologue    = 4, 24, 32
		nameAt, typeAt, valueAt, entryHead = 4, 12, 16, 20
		long, longBytes                    = 'J', 8
	)
	if len(data) < prologue || !bytes.HasPrefix(data, []byte(magic)) {
		return nil
	}
	var order binary.ByteOrder = binary.LittleEndian
	if data[orderAt] == 0 {
		order = binary.BigEndian
	}
	numbers := map[string]int64{}
	rest := data[min(int(order.Uint32(data[firstEntryAt:])), len(data)):]
	for len(rest) >= entryHead {
		length := int(order.Uint32(rest))
		if length < entryHead || length > len(rest) {
			break
		}
		entry := rest[:length]
		rest = rest[length:]
		nameStart, valueStart := int(order.Uint32(entry[nameAt:])), int(order.Uint32(entry[valueAt:]))
		if entry[typeAt] == long && nameStart < length && valueStart <= length-longBytes {
			name, _, _ := bytes.Cut(entry[nameStart:], []byte{0})
			numbers[string(name)] = int64(order.Uint64(entry[valueStart:]))
		}
	}
	return numbers
}
