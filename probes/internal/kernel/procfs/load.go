package procfs

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// CPUTime is one CPU's time since boot. Stolen is the part of Busy that a hypervisor gave to others.
type CPUTime struct{ Busy, Stolen, Total time.Duration }

// CPUTimes reads the machine's CPUs by their numbers, which a container may do too.
func (fs FS) CPUTimes() map[int]CPUTime {
	data, _ := readFile(filepath.Join(string(fs), "stat")) // with none, there are no CPUs
	return parseCPUTimes(string(data))
}

func parseCPUTimes(text string) map[int]CPUTime {
	const idle, waitingForIO, stolen = 4, 5, 8
	cpus := map[int]CPUTime{}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "cpu") {
			break
		}
		fields := strings.Fields(line)
		number, err := strconv.Atoi(strings.TrimPrefix(fields[0], "cpu"))
		if err != nil || len(fields) <= stolen {
			continue
		}
		var cpu CPUTime
		for column := 1; column <= stolen; column++ {
			cpu.Total += ticks(fields[column])
		}
		cpu.Busy = cpu.Total - ticks(fields[idle]) - ticks(fields[waitingForIO])
		cpu.Stolen = ticks(fields[stolen])
		cpus[number] = cpu
	}
	return cpus
}

func ticks(text string) time.Duration {
	n, _ := strconv.ParseInt(text, 10, 64)
	return time.Duration(n) * Tick
}

// DiskTime is a block device's finished reads and writes since boot, and the time that they took in sum.
type DiskTime struct {
	Operations int64
	Waited     time.Duration
}

// DiskTimes reads the machine's block devices by MAJOR:MINOR, which a container may do too.
func (fs FS) DiskTimes() map[string]DiskTime {
	const reads, readMS, writes, writeMS = 3, 6, 7, 10
	data, _ := readFile(filepath.Join(string(fs), "diskstats")) // with none, there are no devices
	disks := map[string]DiskTime{}
	for line := range strings.Lines(string(data)) {
		fields := strings.Fields(line)
		if len(fields) <= writeMS {
			continue
		}
		number := func(column int) int64 {
			n, _ := strconv.ParseInt(fields[column], 10, 64)
			return n
		}
		disks[fields[0]+":"+fields[1]] = DiskTime{
			Operations: number(reads) + number(writes),
			Waited:     time.Duration(number(readMS)+number(writeMS)) * time.Millisecond,
		}
	}
	return disks
}
