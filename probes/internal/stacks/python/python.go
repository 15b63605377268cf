// Package python reads the stacks of CPython 3.9 to 3.14 from its memory, while it runs.
//
// The walk goes from _PyRuntime to each interpreter, its threads, their frames and the frames' code objects.
// Any of these may change or be freed meanwhile, so each step is bounded and checked.
package python

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// exports is what the interpreter's file tells: the addresses of its symbols, and its least minor version.
type exports struct {
	runtime, version                uint64
	codeType, stringType, bytesType uint64
	minor                           int
}

// process is the reader of one process.
type process struct {
	memory reader.Memory
	exports
	layout  layout
	release string

	pages   pageCache
	codes   codeCache
	tidAt   uint64 // where the C library keeps a thread's ID, once that is known
	tidFits int    // for so many threads
	threads map[threadKey]*thread
	listed  []*thread
	sample  []reader.Thread
}

func newProcess(memory reader.Memory, found exports) (*process, error) {
	minor, release := found.minor, fmt.Sprintf("3.%d", found.minor)
	if found.version != 0 {
		version, err := reader.Word(memory, found.version)
		if err != nil {
			return nil, unreadable("", err)
		}
		minor = int(version >> 16 & 0xff)
		release = fmt.Sprintf("%d.%d.%d", version>>24&0xff, minor, version>>8&0xff)
		// Layouts change until a version's first release candidate.
		const candidate = 0xc
		if version>>24&0xff != 3 || version>>4&0xf < candidate {
			minor = 0
		}
	} else if minor == 0 {
		release = ""
	}
	if minor < oldestMinor || minor > newestMinor {
		return nil, &reader.Unreadable{
			Runtime: record.RuntimePython, Version: release, Reason: record.StacksUnknownVersion,
			Detail: fmt.Sprintf("only the releases of CPython 3.%d to 3.%d are read", oldestMinor, newestMinor),
		}
	}
	l, err := layoutOf(minor, memory, found.runtime)
	if err != nil {
		return nil, unreadable(release, err)
	}
	return &process{memory: memory, exports: found, layout: l, release: release, threads: map[threadKey]*thread{}}, nil
}

func unreadable(release string, err error) *reader.Unreadable {
	u := &reader.Unreadable{Runtime: record.RuntimePython, Version: release, Reason: record.StacksFailed, Detail: err.Error()}
	switch {
	case errors.Is(err, fs.ErrPermission):
		u.Reason, u.Detail = record.StacksRefused, "the kernel refuses us the app's memory"
	case errors.Is(err, errFreeThreaded), errors.Is(err, errOtherLayout):
		u.Reason = record.StacksUnknownVersion
	}
	return u
}

func (p *process) Info() reader.Info {
	return reader.Info{Runtime: record.RuntimePython, Version: p.release, Method: record.StacksFromMemory}
}

func (p *process) Close() {}

// Sample walks only the threads that have run since the last one.
func (p *process) Sample(_ context.Context, kernel map[int]reader.OSThread) (reader.Sample, error) {
	thinned, err := p.listThreads()
	if err != nil {
		thinned, err = p.listThreads() // a thread ended under us
	}
	if err != nil {
		for _, t := range p.threads {
			t.current = false // we miss what the kernel said of it this time
		}
		return reader.Sample{}, err
	}
	p.findThreadIDs(kernel)
	p.codes.nextSample()
	sample := reader.Sample{Threads: p.sample[:0], Thinned: thinned}
	for _, t := range p.listed {
		seen, known := kernel[t.tid]
		if !t.current || !known || seen.Moved {
			t.frames, err = p.readStack(t, seen.State == record.KernelRunning || seen.State == "")
			t.current = err == nil
			t.waitsForGIL = seen.State == record.KernelFutex && p.isGILWait(t.gil, seen.Futex)
		}
		if !t.current {
			sample.Dropped++
		} else if len(t.frames) > 0 {
			sample.Threads = append(sample.Threads, reader.Thread{
				Frames: t.frames, Activity: t.activity(seen.State), HoldsGIL: t.holdsGIL,
				ID: cmp.Or(uint64(t.tid), t.pthread), OSThread: t.tid,
			})
		}
	}
	p.sample = sample.Threads
	return sample, nil
}

// activity tells apart the waits that are all one futex to the kernel. The rest is left to the kernel's state.
func (t *thread) activity(state record.KernelState) record.Activity {
	switch {
	case t.waitsForGIL:
		return record.ActivityGIL
	case state == record.KernelRunning, state == "" && t.holdsGIL:
		return record.ActivityRunning
	case state != record.KernelFutex:
		return ""
	}
	// Conditions, events, semaphores, queues, futures and joins all end in one of these. A plain lock is
	// taken in C, and so leaves its caller as the innermost frame.
	waitsForOthers := []string{"threading.py", "queue.py", "thread.py", "synchronize.py"}
	if slices.Contains(waitsForOthers, path.Base(t.frames[0].File)) {
		return record.ActivityPool
	}
	return record.ActivityLock
}
