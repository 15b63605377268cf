package stacks

import "slices"

// locks is who holds and who wants each lock in one sample, as far as the runtime says.
type locks struct {
	threads []sighting
	owner   map[uint64]int
	wanted  map[uint64]bool
}

func locksOf(threads []sighting) locks {
	l := locks{threads: threads, owner: map[uint64]int{}, wanted: map[uint64]bool{}}
	for i, thread := range threads {
		for _, lock := range thread.Holds {
			l.owner[lock] = i
		}
	}
	for i, thread := range threads {
		if owner, held := l.owner[thread.WaitsFor]; held && owner != i {
			l.wanted[thread.WaitsFor] = true
		}
	}
	return l
}

// blocks says whether a thread holds a lock that another waits for.
func (l locks) blocks(thread int) bool {
	return slices.ContainsFunc(l.threads[thread].Holds, func(lock uint64) bool { return l.wanted[lock] })
}

// isDeadlocked follows each wait to the lock's owner, and says whether that leads back to the thread.
func (l locks) isDeadlocked(thread int) bool {
	if !l.blocks(thread) {
		return false
	}
	at := thread
	for range len(l.owner) {
		owner, held := l.owner[l.threads[at].WaitsFor]
		if !held || owner == at {
			return false
		}
		if at = owner; at == thread {
			return true
		}
	}
	return false
}
