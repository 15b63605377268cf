// Package lint judges manifests, before any pod runs.
package lint

import (
	"fmt"
	"strings"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

// lintNamed is how many names a sentence lists.
const lintNamed = 5

// lintReference is how kubectl names the workload.
func lintReference(w record.ManifestWorkload) string {
	return strings.ToLower(w.Kind) + "/" + w.Name
}

func lintReferences(workloads []record.ManifestWorkload) []string {
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = lintReference(w)
	}
	return names
}

// lintList writes the first few of names, which are some of total.
func lintList(names []string, total int) string {
	if names = names[:min(len(names), lintNamed)]; total > len(names) {
		return fmt.Sprintf("%s and %s more", strings.Join(names, ", "), human.Count(total-len(names)))
	}
	return human.List(names)
}
