package golang

import "hash/maphash"

const (
	// maxStacks is how many goroutines one sample reads. With more than that, a part stands for the rest.
	maxStacks = 256
	// Each sample also looks at the state of so many goroutines, in turn. The first looks at more.
	looksPerSample, firstLooks = 512, 16 << 10
)

// place sorts goroutines without a read of their stacks. Those that stand still at the same instruction
// and the same depth nearly always have the same stack. All that were ever seen to move share one place.
type place struct {
	pc, depth uint64
}

var (
	notLookedAt = place{}
	moving      = place{pc: 1}
	ended       = place{pc: 2}
)

// census picks the goroutines to read where there are too many for all. It takes some from each
// place, so that two busy or deadlocked goroutines are not lost among 10,000 idle ones. It takes the
// same ones each time, so that the sensor can tell how long they stay.
type census struct {
	entries []censusEntry
	next    int
	groups  map[place]*placeGroup
	picks   []pick
}

type censusEntry struct {
	place place
	// state is a hash of all that changes when the goroutine moves.
	state uint64
}

type placeGroup struct {
	size, picked, counted int
}

// pick is a goroutine by its index in the runtime's list, and how many it stands for.
type pick struct{ index, count int }

var stateSeed = maphash.MakeSeed()

func (c *census) pick(total int, look func(index int) (goroutine, bool)) []pick {
	c.picks = c.picks[:0]
	if total <= maxStacks {
		for index := range total {
			c.picks = append(c.picks, pick{index: index, count: 1})
		}
		return c.picks
	}
	c.update(total, look)
	c.groups = map[place]*placeGroup{}
	for _, entry := range c.entries {
		if c.groups[entry.place] == nil {
			c.groups[entry.place] = &placeGroup{}
		}
		c.groups[entry.place].size++
	}
	for index, entry := range c.entries {
		group := c.groups[entry.place]
		// The first of a group is always in, and the others by a number that is fixed for each, and evenly spread.
		chosen := group.picked == 0 || spread(index) < float64(c.quota(entry.place))/float64(group.size)
		if chosen && len(c.picks) < 2*maxStacks {
			group.picked++
			c.picks = append(c.picks, pick{index: index})
		}
	}
	for i := range c.picks {
		group := c.groups[c.entries[c.picks[i].index].place]
		c.picks[i].count = (group.size - group.counted) / group.picked
		group.counted += c.picks[i].count
		group.picked--
	}
	return c.picks
}

// quota gives half of a sample to the goroutines that move, and shares the rest among the places.
func (c *census) quota(p place) int {
	if p == moving {
		return maxStacks / 2
	}
	return maxStacks / 2 / len(c.groups)
}

// spread maps indexes to [0, 1) by the golden ratio, which no period in the list lines up with.
func spread(index int) float64 {
	return float64(uint32(index)*0x9e3779b9) / (1 << 32)
}

func (c *census) update(total int, look func(index int) (goroutine, bool)) {
	looks := looksPerSample
	if len(c.entries) == 0 {
		looks = firstLooks
	}
	c.entries = append(c.entries, make([]censusEntry, total-len(c.entries))...)
	for range min(looks, total) {
		c.next %= total
		if entry := &c.entries[c.next]; entry.place != moving {
			g, _ := look(c.next)
			entry.note(g)
		}
		c.next++
	}
}

func (e *censusEntry) note(g goroutine) {
	state := maphash.Comparable(stateSeed, [4]uint64{g.id, uint64(g.status), g.saved.pc, g.stackHigh - g.saved.sp})
	switch {
	case g.status == statusRunning || g.status == statusRunnable || e.place != notLookedAt && state != e.state:
		e.place = moving
	case !g.alive():
		e.place = ended
	default:
		e.place = place{pc: g.saved.pc, depth: g.stackHigh - g.saved.sp}
	}
	e.state = state
}
