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
	// next is the entry whose turn it is for a look.
	next   int
	groups map[place]*placeGroup
	picks  []pick
}

type censusEntry struct {
	group *placeGroup
	// state is a hash of all that changes when the goroutine moves.
	state uint64
}

// placeGroup is the goroutines at one place.
type placeGroup struct {
	place place
	size  int
	// These hold for one sample: the part of the group to take, how many were taken, and how many none stands for yet.
	fraction          float64
	picked, uncounted int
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
	for _, group := range c.groups {
		group.fraction = float64(c.quota(group.place)) / float64(group.size)
		group.uncounted = group.size
	}
	for index, entry := range c.entries {
		// The first of a group is always in, and the others by a number that is fixed for each, and evenly spread.
		chosen := entry.group.picked == 0 || spread(index) < entry.group.fraction
		if chosen && len(c.picks) < 2*maxStacks {
			entry.group.picked++
			c.picks = append(c.picks, pick{index: index})
		}
	}
	for i := range c.picks {
		group := c.entries[c.picks[i].index].group
		c.picks[i].count = group.uncounted / group.picked
		group.uncounted -= c.picks[i].count
		group.picked--
	}
	return c.picks
}

// quota gives half of a sample to the goroutines that move, and shares a quarter among the places.
func (c *census) quota(p place) int {
	if p == moving {
		return maxStacks / 2
	}
	return maxStacks / 4 / len(c.groups)
}

// spread maps indexes to [0, 1) by the golden ratio, which no period in the list lines up with.
func spread(index int) float64 {
	return float64(uint32(index)*0x9e3779b9) / (1 << 32)
}

func (c *census) update(total int, look func(index int) (goroutine, bool)) {
	looks := looksPerSample
	if c.groups == nil {
		looks, c.groups = firstLooks, map[place]*placeGroup{}
	}
	for len(c.entries) < total {
		c.entries = append(c.entries, censusEntry{group: c.join(notLookedAt)})
	}
	for range min(looks, total) {
		c.next %= total
		if entry := &c.entries[c.next]; entry.group.place != moving {
			g, _ := look(c.next)
			c.note(entry, g)
		}
		c.next++
	}
}

func (c *census) note(entry *censusEntry, g goroutine) {
	now := place{pc: g.saved.pc, depth: g.stackHigh - g.saved.sp}
	state := maphash.Comparable(stateSeed, [4]uint64{g.id, uint64(g.status), now.pc, now.depth})
	switch {
	case g.status == statusRunning || g.status == statusRunnable || entry.group.place != notLookedAt && state != entry.state:
		now = moving
	case !g.alive():
		now = ended
	}
	left := entry.group
	entry.group, entry.state = c.join(now), state
	if left.size--; left.size == 0 {
		delete(c.groups, left.place)
	}
}

func (c *census) join(p place) *placeGroup {
	if c.groups[p] == nil {
		c.groups[p] = &placeGroup{place: p}
	}
	c.groups[p].size++
	return c.groups[p]
}
