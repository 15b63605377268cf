package sorting

import (
	"iter"
	"slices"
)

// Sorted does what slices.SortedStableFunc does.
func Sorted[T any](values iter.Seq[T], compare func(a, b T) int) []T {
	list := slices.Collect(values)
	Stable(list, compare)
	return list
}
