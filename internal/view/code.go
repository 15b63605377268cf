package view

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
)

const (
	// briefCode is how many lines of code a diagnosis names without --verbose. Holders of a lock are always named.
	briefCode = 2
	// verboseStacks is how many call paths the text gives. The live screen and the web page have all.
	verboseStacks = 3
)

// codePart names the lines that hold a diagnosis's time, and each side of a deadlock.
func codePart(code []report.Code, verbose bool) Part {
	part := Part{Role: Code, Label: "Code"}
	for i, c := range code {
		if i >= briefCode && !verbose && !c.HoldsLock {
			continue
		}
		text := FrameName(report.Frame{Function: c.Function, File: c.File, Line: c.Line, Own: true})
		if c.Calls != "" {
			text += ", in " + c.Calls
		}
		if c.HoldsLock {
			text += ", holds a lock that others wait for"
		} else {
			text += ": " + Percent(c.Share) + " of that time"
		}
		part.Lines = append(part.Lines, plainLine(text))
	}
	return part
}

// FrameName is as in "list_orders (shop/views.py:88)".
func FrameName(frame report.Frame) string {
	if parts := strings.Split(frame.File, "/"); !frame.Own && len(parts) > 2 { // the rest is where the library is installed
		frame.File = strings.Join(parts[len(parts)-2:], "/")
	}
	switch {
	case frame.File == "":
		return frame.Function
	case frame.Line == 0:
		return fmt.Sprintf("%s (%s)", frame.Function, frame.File)
	}
	return fmt.Sprintf("%s (%s:%d)", frame.Function, frame.File, frame.Line)
}

// StackParts gives a part for each call path, innermost call first. An arrow marks the app's own code.
func StackParts(stacks []report.Stack) []Part {
	var parts []Part
	for _, stack := range stacks {
		lines := []string{Percent(stack.Share) + " of that time, innermost call first:"}
		for _, frame := range foldLibraries(stack.Frames) {
			marker := "    "
			if frame.Own {
				marker = "  > "
			}
			lines = append(lines, marker+safetext.Escape(FrameName(frame)))
		}
		parts = append(parts, Part{Label: "Stack", Lines: lines})
	}
	return parts
}

// foldLibraries shortens each long run of library frames to its ends, which show what was called and where it waits.
func foldLibraries(frames []report.Frame) []report.Frame {
	const keptAtEachEnd = 2
	var folded []report.Frame
	for len(frames) > 0 {
		run := slices.IndexFunc(frames, func(f report.Frame) bool { return f.Own })
		if run < 0 {
			run = len(frames)
		}
		if hidden := run - 2*keptAtEachEnd; hidden > 1 {
			folded = append(folded, frames[:keptAtEachEnd]...)
			folded = append(folded, report.Frame{Function: "… " + human.Plural(hidden, "library call")})
			frames = frames[run-keptAtEachEnd:]
			continue
		}
		folded = append(folded, frames[0])
		frames = frames[1:]
	}
	return folded
}

// FlameBox is one call in a flame graph. Start and Share are parts of the graph's width.
type FlameBox struct {
	Frame        report.Frame
	Depth        int // 0 for the outermost calls
	Start, Share float64
}

// Flame merges call paths that start alike. Each box lies within that of its caller.
func Flame(stacks []report.Stack) []FlameBox {
	var paths []report.Stack
	for _, stack := range stacks {
		frames := foldLibraries(stack.Frames)
		slices.Reverse(frames)
		paths = append(paths, report.Stack{Share: stack.Share, Frames: frames})
	}
	return flameBelow(paths, 0, 0)
}

// flameBelow lays out paths that agree in their first depth frames, which run from the outermost.
func flameBelow(paths []report.Stack, depth int, start float64) []FlameBox {
	var calls []report.Frame
	through := map[report.Frame][]report.Stack{}
	for _, path := range paths {
		if depth < len(path.Frames) {
			call := path.Frames[depth]
			if through[call] == nil {
				calls = append(calls, call)
			}
			through[call] = append(through[call], path)
		}
	}
	var boxes []FlameBox
	for _, call := range calls {
		box := FlameBox{Frame: call, Depth: depth, Start: start}
		for _, path := range through[call] {
			box.Share += path.Share
		}
		boxes = append(append(boxes, box), flameBelow(through[call], depth+1, start)...)
		start += box.Share
	}
	return boxes
}
