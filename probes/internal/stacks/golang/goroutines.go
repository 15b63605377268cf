package golang

import (
	"context"
	"errors"
	"io"
	"slices"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

const (
	// maxCopyBytes bounds the copy of one stack. Most are under 8 KiB.
	maxCopyBytes = 128 << 10
	// maxGoroutines bounds the part of the runtime's list that is looked at.
	maxGoroutines = 1 << 17
)

// memoryReader samples goroutines from the process's memory.
type memoryReader struct {
	info   reader.Info
	file   io.Closer
	memory reader.Memory
	layout layout
	// list is the address of runtime.allgs.
	list uint64
	// pause lets the process run for a moment.
	pause func()

	code    *code
	names   namer
	running runningStacks
	sockets socketFinder
	census  census

	// addresses are those of the goroutines. The runtime only ever adds to them, and reuses a g that has ended.
	addresses []uint64
	copies    [2][]byte
	calls     []call
	threads   []reader.Thread
}

func newMemoryReader(p program, l layout, memory reader.Memory, bias uint64) (*memoryReader, error) {
	file := loadedFile{segments: p.elf.Progs, bias: bias}
	module, err := p.findModule(memory, file)
	if err != nil {
		return nil, err
	}
	list, err := findGoroutines(memory, module, l)
	if err != nil {
		return nil, err
	}
	code := p.newCode(file, module, l)
	return &memoryReader{
		info:   reader.Info{Runtime: record.RuntimeGo, Version: p.version, Module: p.module, Method: record.StacksFromMemory},
		memory: memory, layout: l, list: list,
		code: code, names: newNamer(code.table), running: runningStacks{code: code}, sockets: socketFinder{memory: memory},
		calls: make([]call, 0, maxCalls),
	}, nil
}

func (r *memoryReader) Info() reader.Info { return r.info }

func (r *memoryReader) Close() { r.file.Close() }

func (r *memoryReader) Sample(ctx context.Context, _ map[int]reader.OSThread) (reader.Sample, error) {
	if err := r.readAddresses(); err != nil {
		return reader.Sample{}, err
	}
	picks := r.census.pick(len(r.addresses), r.goroutine)
	sample := reader.Sample{Threads: r.threads[:0], Thinned: len(picks) < len(r.addresses)}
	for _, pick := range picks {
		if err := ctx.Err(); err != nil {
			return reader.Sample{}, err
		}
		g, ok := r.goroutine(pick.index)
		if !ok || !g.alive() {
			continue
		}
		thread, ok := r.read(g)
		if !ok {
			sample.Dropped++
			continue
		}
		thread.Count = pick.count
		sample.Threads = append(sample.Threads, thread)
	}
	r.threads = sample.Threads
	return sample, nil
}

// readAddresses adds the goroutines that are new in the runtime's list.
func (r *memoryReader) readAddresses() error {
	header, err := r.readListHeader()
	if err != nil {
		return err
	}
	known, length := uint64(len(r.addresses)), min(header.length, maxGoroutines)
	if length <= known {
		return nil
	}
	added := make([]byte, (length-known)*wordBytes)
	if _, err := r.memory.ReadAt(added, int64(header.array+known*wordBytes)); err != nil {
		return err
	}
	// An append moves the array, and stores the length before the element.
	if again, err := r.readListHeader(); err != nil || again.array != header.array {
		return errors.New("the list of goroutines moved")
	}
	for i := range len(added) / wordBytes {
		if word(added, i) == 0 {
			break
		}
		r.addresses = append(r.addresses, word(added, i))
	}
	return nil
}

type listHeader struct{ array, length uint64 }

func (r *memoryReader) readListHeader() (listHeader, error) {
	var data [2 * wordBytes]byte
	_, err := r.memory.ReadAt(data[:], int64(r.list))
	return listHeader{array: word(data[:], 0), length: word(data[:], 1)}, err
}

func (r *memoryReader) goroutine(index int) (goroutine, bool) {
	return r.layout.readGoroutine(r.memory, r.addresses[index])
}

// read is false if the goroutine moved under the reader, or its stack makes no sense.
func (r *memoryReader) read(g goroutine) (thread reader.Thread, ok bool) {
	var calls []call
	var stack stackCopy
	switch g.status {
	case statusCopyStack:
	case statusRunning:
		calls = r.runningCalls(g)
	default:
		calls, stack = r.stoppedCalls(g)
	}
	named := r.names.of(calls)
	if len(named.frames) == 0 {
		return thread, false
	}
	thread = reader.Thread{ID: g.id, Frames: named.frames, Activity: record.ActivityRunning}
	switch g.status {
	case statusSyscall:
		thread.Activity, thread.OSThread = named.inSyscall, r.layout.threadID(r.memory, g)
	case statusWaiting, statusLeaked:
		thread.Activity = named.parked
		if named.polls {
			thread.Socket = r.sockets.find(g, stack)
		}
	}
	return thread, true
}

func (r *memoryReader) stoppedCalls(g goroutine) ([]call, stackCopy) {
	if g.saved.sp < g.stackLow || g.saved.sp >= g.stackHigh {
		return nil, stackCopy{}
	}
	stack, copied := r.copyStack(&r.copies[0], g.saved.sp, g.stackHigh)
	if after, _ := r.layout.readGoroutine(r.memory, g.address); !copied || after != g {
		return nil, stackCopy{}
	}
	return r.code.unwind(r.calls, stack, g.saved), stack
}

func (r *memoryReader) runningCalls(g goroutine) []call {
	if g.stackHigh <= g.stackLow {
		return nil
	}
	start := g.stackHigh - min(g.stackHigh-g.stackLow, maxCopyBytes)
	first, firstCopied := r.copyStack(&r.copies[0], start, g.stackHigh)
	r.pause()
	second, secondCopied := r.copyStack(&r.copies[1], start, g.stackHigh)
	after, _ := r.layout.readGoroutine(r.memory, g.address)
	if !firstCopied || !secondCopied || after.id != g.id || after.stackHigh != g.stackHigh {
		return nil
	}
	switch after.status {
	case statusRunning:
		return r.running.find(first, second)
	case statusRunnable, statusPreempted: // as when we took its CPU, or the collector stopped it
		calls, _ := r.stoppedCalls(after)
		return fromPreemption(calls)
	}
	return nil
}

func (r *memoryReader) copyStack(buffer *[]byte, start, high uint64) (stackCopy, bool) {
	size := int(min(high-start, maxCopyBytes))
	*buffer = slices.Grow((*buffer)[:0], size)
	data := (*buffer)[:size]
	_, err := r.memory.ReadAt(data, int64(start))
	return stackCopy{start: start, data: data, high: high}, err == nil
}
