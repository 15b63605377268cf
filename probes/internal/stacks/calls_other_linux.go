//go:build !amd64

package stacks

var successors map[int]int
