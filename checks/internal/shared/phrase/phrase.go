// Package phrase formats numbers, thresholds and lists for the sentences of results.
package phrase

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

// OwnPauseNote follows a sentence that says that podtriage itself was held up.
const OwnPauseNote = "A debug container shares the pod's limits, so it is held up when the pod is short of CPU or of memory."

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

// maxListed is how many names a sentence lists.
const maxListed = 5

// Reference is how kubectl names the workload.
func Reference(w record.ManifestWorkload) string {
	return strings.ToLower(w.Kind) + "/" + w.Name
}

// References is Reference for each of workloads.
func References(workloads []record.ManifestWorkload) []string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = Reference(w)
	}
	return names
}

// ListSome writes the first few of names, which are some of total.
func ListSome(names []string, total int) string {
	names = names[:min(len(names), maxListed)]
	if total > len(names) {
		return fmt.Sprintf("%s and %s more", strings.Join(names, ", "), human.Count(total-len(names)))
	}
	return human.List(names)
}

// Millicores writes an amount of CPU as Kubernetes does.
func Millicores(cores float64) string {
	if cores > 0 && cores < 0.0005 {
		return "under 1m"
	}
	return fmt.Sprintf("%.0fm", math.Round(cores*1000))
}
