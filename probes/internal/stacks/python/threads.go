package python

import (
	"errors"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

const maxInterpreters, maxThreads = 16, 1024

// errTorn is memory that changed while it was read, or that makes no sense.
var errTorn = errors.New("the interpreter's memory changed while it was read")

// threadKey tells a thread from a later one whose PyThreadState has the same address.
type threadKey struct{ state, pthread uint64 }

type thread struct {
	threadKey
	tid      int // 0 if not known
	gil      uint64
	holdsGIL bool

	// current is set while frames and waitsForGIL are those since the thread last ran.
	current     bool
	frames      []record.Frame
	waitsForGIL bool
}

// listThreads fills p.listed, and says whether it left threads out.
func (p *process) listThreads() (thinned bool, err error) {
	p.listed = p.listed[:0]
	interpreter, err := reader.Word(p.memory, p.runtime+p.layout.firstInterpreter)
	for range maxInterpreters {
		if err != nil || interpreter == 0 {
			break
		}
		if err = p.listThreadsOf(interpreter); err == nil {
			interpreter, err = reader.Word(p.memory, interpreter+p.layout.nextInterpreter)
		}
	}
	if err == nil && len(p.threads) > len(p.listed) {
		clear(p.threads)
		for _, t := range p.listed {
			p.threads[t.threadKey] = t
		}
	}
	return interpreter != 0 || len(p.listed) == maxThreads, err
}

func (p *process) listThreadsOf(interpreter uint64) error {
	gil, holder, err := p.readGIL(interpreter)
	if err != nil {
		return err
	}
	next, err := reader.Word(p.memory, interpreter+p.layout.firstThread)
	state := make(block, threadBytes)
	visited := make(map[uint64]bool, len(p.threads))
	for err == nil && next != 0 && len(p.listed) < maxThreads {
		if _, err := p.memory.ReadAt(state, int64(next)); err != nil {
			return err
		}
		if visited[next] || state.word(p.layout.interpreter) != interpreter {
			return errTorn
		}
		visited[next] = true
		key := threadKey{state: next, pthread: state.word(p.layout.pthread)}
		t := p.threads[key]
		if t == nil {
			t = &thread{threadKey: key}
			p.threads[key] = t
		}
		t.gil, t.holdsGIL = gil, next == holder
		p.listed = append(p.listed, t)
		next = state.word(p.layout.nextThread)
	}
	return err
}

// readGIL gives the address of an interpreter's lock, and that of the thread state that holds it, or 0.
func (p *process) readGIL(interpreter uint64) (gil, holder uint64, err error) {
	gil = p.runtime + p.layout.gil
	if p.layout.minor >= 12 {
		if gil, err = reader.Word(p.memory, interpreter+p.layout.gil); err != nil {
			return 0, 0, err
		}
	}
	state := make(block, gilCondition)
	if _, err := p.memory.ReadAt(state, int64(gil)); err != nil || state.int32(gilLocked) != 1 {
		return gil, 0, err
	}
	return gil, state.word(gilHolder), nil
}

// isGILWait says whether a futex belongs to the GIL. glibc's lies within the lock. musl's lies in a node on the
// waiter's stack, and the lock's condition variable heads the list of those nodes.
func (p *process) isGILWait(gil, futex uint64) bool {
	if futex-gil < gilBytes {
		return true
	}
	const listHead, nextNode, futexInNode = 8, 8, 20
	node, err := reader.Word(p.memory, gil+gilCondition+listHead)
	for range len(p.listed) {
		if err != nil || node == 0 || node+futexInNode == futex {
			break
		}
		node, err = reader.Word(p.memory, node+nextNode)
	}
	return err == nil && node != 0 && node+futexInNode == futex
}

// findThreadIDs gives each thread the kernel's ID for it. Python keeps that only since 3.11, and some releases leave
// it stale after a fork, so it is read from the C library's struct pthread, to which a pthread_t points.
func (p *process) findThreadIDs(kernel map[int]reader.OSThread) {
	// With one thread, another field may hold its ID by chance, as that is often 1.
	if p.tidFits < 2 {
		p.tidAt, p.tidFits = p.findThreadIDOffset(kernel)
	}
	for _, t := range p.listed {
		if _, alive := kernel[t.tid]; !alive {
			t.tid, t.current = p.threadID(t, p.tidAt, kernel), false
		}
	}
}

// threadIDOffsets are those of glibc, musl 1.2.2 and later, and older musl: first on amd64, then on arm64.
var threadIDOffsets = []uint64{720, 48, 56, 208, 32, 40}

// findThreadIDOffset gives the offset at which the most threads have IDs that differ and that the kernel knows.
func (p *process) findThreadIDOffset(kernel map[int]reader.OSThread) (best uint64, most int) {
	const enough = 8
	for _, offset := range threadIDOffsets {
		ids := map[int]bool{}
		for _, t := range p.listed[:min(len(p.listed), enough)] {
			ids[p.threadID(t, offset, kernel)] = true
		}
		delete(ids, 0)
		if len(ids) > most {
			best, most = offset, len(ids)
		}
	}
	return best, most
}

func (p *process) threadID(t *thread, offset uint64, kernel map[int]reader.OSThread) int {
	word, err := reader.Word(p.memory, t.pthread+offset)
	tid := int(int32(word))
	if _, alive := kernel[tid]; !alive || err != nil || offset == 0 {
		return 0
	}
	return tid
}
