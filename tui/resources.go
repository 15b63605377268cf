package tui

import (
	"fmt"

	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// The App panel's meters for disks, paging, the node's CPUs, the heap and processes.

func loadMeter(load *record.NodeLoad, style cells.Style, width int) []line {
	if load == nil {
		return nil
	}
	figures := fmt.Sprintf("%.1f of %s", load.BusyCores, human.Plural(load.CPUs, "CPU"))
	return []line{meter("busy", style, load.BusyCores, float64(load.CPUs), figures, width-2)}
}

func stallMeter(stalls *record.Stalls, style cells.Style, width int) []line {
	if stalls == nil {
		return nil
	}
	return []line{meter("stalled", style, stalls.Memory, 1, human.Percent(stalls.Memory)+" of the time", width-2)}
}

func heapMeter(heap *record.Heap, style cells.Style, width int) []line {
	if heap == nil || heap.JVM == nil || heap.JVM.OldLimitBytes <= 0 {
		return nil
	}
	old, limit := heap.JVM.OldBytes, heap.JVM.OldLimitBytes
	return []line{meter("old heap", style, float64(old), float64(limit), human.Bytes(old)+" of "+human.Bytes(limit), width-2)}
}

// volumeMeters shows the volumes that the app writes to, that its spec names, or that have a result.
func (g gauges) volumeMeters(volumes []record.Volume) (lines []line) {
	for _, v := range volumes {
		result := g.result(display.DiskSpace, v.Mount)
		if v.Room == nil || v.Room.Bytes <= 0 || v.ReadOnly || result == nil && v.Name == "" && v.WritingFiles == 0 {
			continue
		}
		used := v.Room.Bytes - v.Room.FreeBytes
		figures := human.Bytes(v.Room.FreeBytes) + " left on " + v.Mount
		lines = append(lines, meter("used", colourOf(result), float64(used), float64(v.Room.Bytes), figures, g.width-2))
	}
	return lines
}

func tasksMeter(tasks *record.Tasks, style cells.Style, width int) []line {
	if tasks == nil || tasks.Limit <= 0 {
		return nil
	}
	figures := human.Count(tasks.Count) + " of " + human.Count(tasks.Limit)
	return []line{meter("in use", style, float64(tasks.Count), float64(tasks.Limit), figures, width-2)}
}
