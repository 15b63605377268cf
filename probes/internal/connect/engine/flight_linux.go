package engine

import "time"

// A flight is an attempt that waits for its answer.
type flight struct {
	target                *Target // nil when the slot is free
	fd                    int
	attempt               int
	beforeSend, afterSend time.Duration
	pausedBefore          time.Duration
	// generation tells this flight's epoll events from those of the slot's earlier sockets, which a forked child can
	// briefly keep open.
	generation int32
	prev, next int32
}

// flights is a list in sending order, and so in order of deadline, whose slots
// are reused. Slot 0 is the list's head.
type flights struct {
	slots []flight
	free  int32 // the first free slot, or 0
	count int
}

func newFlights() flights { return flights{slots: make([]flight, 1)} }

// oldest gives the first slot in use, or 0.
func (l *flights) oldest() int32 { return l.slots[0].next }

func (l *flights) push(f flight) int32 {
	slot := l.free
	if slot == 0 {
		slot = int32(len(l.slots))
		l.slots = append(l.slots, flight{})
	}
	l.free = l.slots[slot].next
	f.generation = l.slots[slot].generation + 1
	f.prev, f.next = l.slots[0].prev, 0
	l.slots[slot] = f
	l.slots[f.prev].next, l.slots[0].prev = slot, slot
	l.count++
	return slot
}

func (l *flights) remove(slot int32) {
	f := &l.slots[slot]
	l.slots[f.prev].next, l.slots[f.next].prev = f.next, f.prev
	f.target = nil
	f.next = l.free
	l.free = slot
	l.count--
}
