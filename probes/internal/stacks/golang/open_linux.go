// Package golang reads the goroutines of a Go program from its memory, with no pause. Where the kernel
// refuses that, and --stacks is set, it asks the program's own /debug/pprof.
package golang

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// writeWindow is how long a running goroutine is given to write to its stack.
const writeWindow = 50 * time.Microsecond

// Open is the reader.Open of Go programs.
func Open(ctx context.Context, target reader.Target) (reader.Reader, error) {
	return open(ctx, target, reader.ProcessMemory(target.Process.PID))
}

func open(ctx context.Context, target reader.Target, memory reader.Memory) (reader.Reader, error) {
	file, err := os.Open(target.Process.Path("exe"))
	if err != nil {
		return nil, reader.ErrOtherRuntime
	}
	p, err := readProgram(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	r, unreadable := openProcess(p, target.Process, memory)
	if unreadable == nil {
		r.file = file
		return r, nil
	}
	defer file.Close()
	if target.Asked && p.hasFunction(pprofHandler) {
		if r := openPprof(ctx, p, target.Process); r != nil {
			return r, nil
		}
	}
	return nil, unreadable
}

func openProcess(p program, process procfs.Process, memory reader.Memory) (*memoryReader, *reader.Unreadable) {
	unreadable := &reader.Unreadable{Runtime: record.RuntimeGo, Version: p.version}
	l, known := p.layout()
	if !known {
		unreadable.Reason, unreadable.Detail = record.StacksUnknownVersion, "podtriage reads "+knownReleases()+", on amd64 and arm64"
		return nil, unreadable
	}
	var r *memoryReader
	bias, err := loadBias(p, process)
	if err == nil {
		r, err = newMemoryReader(p, l, memory, bias)
	}
	switch {
	case err == nil:
		r.pause = pause
		return r, nil
	case errors.Is(err, fs.ErrPermission):
		unreadable.Reason, unreadable.Detail = record.StacksRefused, "the kernel does not let us read its memory"
	default:
		unreadable.Reason, unreadable.Detail = record.StacksFailed, err.Error()
	}
	return nil, unreadable
}

func loadBias(p program, process procfs.Process) (uint64, error) {
	path, linkErr := os.Readlink(process.Path("exe"))
	mappings, mapsErr := reader.MappedFiles(process)
	if err := errors.Join(linkErr, mapsErr); err != nil {
		return 0, err
	}
	first := slices.IndexFunc(mappings, func(m reader.Mapping) bool { return m.Path == path })
	if first < 0 {
		return 0, errors.New("the program is not among the files that the process has mapped")
	}
	return reader.LoadBias(p.elf, mappings[first])
}

// pause does without time.Sleep, which takes a millisecond at least in an idle program.
func pause() {
	length := unix.NsecToTimespec(writeWindow.Nanoseconds())
	_ = unix.Nanosleep(&length, nil) // a signal only shortens it
}
