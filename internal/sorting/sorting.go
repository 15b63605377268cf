// Package sorting keeps the binary small. slices.SortStableFunc is compiled anew for each
// element type, at about 10 KB a time; sort.SliceStable is there once.
package sorting

import "sort"

// Stable does what slices.SortStableFunc does.
func Stable[T any](list []T, compare func(a, b T) int) {
	sort.SliceStable(list, func(i, j int) bool { return compare(list[i], list[j]) < 0 })
}
