package code

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"podtriage/checks/internal/shared/stacks"
	"podtriage/checks/report"
)

const (
	// minShare is the least for which a line is named, unless it holds a lock.
	minShare = 0.05
	// maxLines bounds both the lines that hold time and those that hold locks.
	maxLines  = 3
	maxStacks = 40
)

// describe gives the lines and the stacks of the groups, and of those that hold what they wait for.
func describe(groups, holders []stacks.Group) ([]report.Code, []report.Stack) {
	isIn := func(list []stacks.Group, g stacks.Group) bool {
		return slices.ContainsFunc(list, func(other stacks.Group) bool { return slices.Equal(other.Frames, g.Frames) })
	}
	groups = slices.Concat(groups, stacks.Where(holders, func(g stacks.Group) bool { return !isIn(groups, g) }))
	slices.SortStableFunc(groups, func(a, b stacks.Group) int { return cmp.Compare(b.Threads, a.Threads) })
	total := stacks.Threads(groups)
	var lines []report.Code
	for _, same := range partition(stacks.Where(groups, func(g stacks.Group) bool { return g.Site >= 0 }), samePlace) {
		line := lineOf(same, total)
		line.HoldsLock = slices.ContainsFunc(same, func(g stacks.Group) bool { return isIn(holders, g) })
		lines = append(lines, line)
	}
	var paths []report.Stack
	for _, same := range partition(groups, func(a, b stacks.Group) bool { return slices.Equal(a.Frames, b.Frames) }) {
		paths = append(paths, report.Stack{Share: shareOf(same, total), Frames: framesOf(same[0])})
	}
	return worthNaming(lines), paths[:min(len(paths), maxStacks)]
}

// samePlace is the same line for a wait, and the same function for a computation, which spreads over its lines.
func samePlace(a, b stacks.Group) bool {
	x, y := a.Frames[a.Site], b.Frames[b.Site]
	if a.Kind == stacks.CPU && b.Kind == stacks.CPU {
		return x.Function == y.Function && x.File == y.File
	}
	return x == y
}

// partition joins the groups that are the same, and puts the most threads first.
func partition(groups []stacks.Group, same func(a, b stacks.Group) bool) (parts [][]stacks.Group) {
	for _, g := range groups {
		if at := slices.IndexFunc(parts, func(part []stacks.Group) bool { return same(part[0], g) }); at >= 0 {
			parts[at] = append(parts[at], g)
		} else {
			parts = append(parts, []stacks.Group{g})
		}
	}
	slices.SortStableFunc(parts, func(a, b []stacks.Group) int { return cmp.Compare(stacks.Threads(b), stacks.Threads(a)) })
	return parts
}

// lineOf names the line of a place that was seen most, and the library call if that holds most of the place's time.
func lineOf(groups []stacks.Group, total float64) report.Code {
	hottest := partition(groups, func(a, b stacks.Group) bool { return a.Frames[a.Site] == b.Frames[b.Site] })[0]
	frame := hottest[0].Frames[hottest[0].Site]
	line := report.Code{Function: frame.Function, File: shortPath(frame.File), Line: frame.Line, Share: shareOf(groups, total)}
	calling := partition(hottest, func(a, b stacks.Group) bool { return a.Call() == b.Call() })[0]
	if stacks.Threads(calling) >= stacks.Threads(groups)/2 {
		line.Calls = calling[0].Call()
	}
	return line
}

func worthNaming(lines []report.Code) (named []report.Code) {
	count := map[bool]int{}
	for _, line := range lines {
		if (line.HoldsLock || line.Share >= minShare) && count[line.HoldsLock] < maxLines {
			count[line.HoldsLock]++
			named = append(named, line)
		}
	}
	return named
}

func shareOf(groups []stacks.Group, total float64) float64 {
	return math.Round(stacks.Threads(groups)/total*1e3) / 1e3
}

func framesOf(g stacks.Group) []report.Frame {
	frames := make([]report.Frame, len(g.Frames))
	for i, frame := range g.Frames {
		frames[i] = report.Frame{Function: frame.Function, File: frame.File, Line: frame.Line, Own: g.Own[i]}
	}
	return frames
}

// shortPath is a file with its folder. The rest is where the image or the build happened to put it.
func shortPath(file string) string {
	parts := strings.Split(file, "/")
	return strings.Join(parts[max(len(parts)-2, 0):], "/")
}
