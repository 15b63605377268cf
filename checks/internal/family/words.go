package family

import (
	"strconv"

	"podtriage/internal/human"
)

const OwnPauseNote = "A small CPU limit does that: a debug container shares the pod's."

// Cores writes the CPU for so many milliseconds of work a second.
func Cores(millicores float64) string {
	if millicores >= 1000 {
		return Number(millicores/1000) + " cores"
	}
	return human.Percent(millicores/1000) + " of a core"
}

// Number keeps two or three digits: 0.07, 1.5, 163.
func Number(n float64) string {
	switch {
	case n >= 99.95:
		return human.Count(int(n + 0.5))
	case n >= 0.995:
		return strconv.FormatFloat(n, 'f', 1, 64)
	}
	return strconv.FormatFloat(max(n, 0.01), 'f', 2, 64)
}
