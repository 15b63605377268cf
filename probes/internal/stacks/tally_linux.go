package stacks

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

const (
	// maxKeptFrames bounds the groups in memory, to about 1 MiB.
	maxKeptFrames = 24_000
	// maxRecordedFrames bounds those in a report, once for running threads and once for the rest. Running ones
	// spread over many small groups, which would otherwise give way to any idle thread.
	maxRecordedFrames = 1500
	maxNameBytes      = 200
	stuckAfter        = time.Second
)

// tally adds up the samples by stack and state.
type tally struct {
	seed   maphash.Seed
	groups map[groupKey]*group
	frames int
	// hashes spares hashing a stack again that a reader has given before.
	hashes map[framesID]uint64
	names  map[string]string

	longest       time.Duration // the most that one process's samples cover
	leftOut       float64       // thread-seconds
	read, dropped int
	thinned       bool
}

type framesID struct {
	first *record.Frame
	count int
}

type groupKey struct {
	frames   uint64
	runtime  record.Runtime
	activity record.Activity
	kernel   record.KernelState
	socket   socket
	holdsGIL bool
}

type group struct {
	groupKey
	raw, safe          []record.Frame
	seconds            float64 // thread-seconds
	blocks, deadlocked bool
}

// stay is a thread's time in one group, on the clock of process.covered.
type stay struct {
	group       *group
	from, until time.Duration
	count       int
	always      bool // since the process's first sample
}

func newTally() *tally {
	return &tally{seed: maphash.MakeSeed(), groups: map[groupKey]*group{}, hashes: map[framesID]uint64{}, names: map[string]string{}}
}

// add counts a process's last sample, which stands for so much time.
func (t *tally) add(p *process, sockets *socketTable, weight time.Duration) {
	first := p.stays == nil
	if first {
		p.stays = map[uint64]stay{}
	}
	p.covered += weight
	t.longest = max(t.longest, p.covered)
	t.dropped += p.dropped
	t.thinned = t.thinned || p.thinned
	locks := locksOf(p.sightings)
	for i, seen := range p.sightings {
		if len(seen.Frames) == 0 {
			continue
		}
		t.read++
		count := max(seen.Count, 1)
		g := t.groupOf(p.info.Runtime, seen, sockets.byInode[seen.socket])
		g.seconds += float64(count) * weight.Seconds()
		g.blocks = g.blocks || locks.blocks(i)
		g.deadlocked = g.deadlocked || locks.isDeadlocked(i)
		if seen.ID == 0 {
			continue
		}
		s := p.stays[seen.ID]
		if s.group == nil || s.group.frames != g.frames {
			s = stay{from: p.covered, always: first}
		}
		s.group, s.until, s.count = g, p.covered, count
		p.stays[seen.ID] = s
	}
	// A thread that one sample dropped has not left.
	maps.DeleteFunc(p.stays, func(_ uint64, s stay) bool {
		return s.until != p.covered && (p.dropped == 0 || p.covered-s.until > stuckAfter)
	})
	if t.frames > maxKeptFrames {
		t.evictSmallest()
	}
}

func (t *tally) groupOf(runtime record.Runtime, seen sighting, socket socket) *group {
	frames := seen.Frames[:min(len(seen.Frames), reader.MaxFrames)]
	key := groupKey{t.hash(frames), runtime, seen.Activity, seen.kernel, socket, seen.HoldsGIL}
	if socket.listens {
		key.kernel = record.KernelIdle
	}
	g := t.groups[key]
	if g == nil {
		g = &group{groupKey: key, raw: frames}
		t.groups[key] = g
		t.frames += len(frames)
	}
	return g
}

func (t *tally) hash(frames []record.Frame) uint64 {
	id := framesID{&frames[0], len(frames)}
	if sum, known := t.hashes[id]; known {
		return sum
	}
	const most = 512 // each keeps its frames in memory
	if len(t.hashes) == most {
		clear(t.hashes)
	}
	var hash maphash.Hash
	hash.SetSeed(t.seed)
	for _, frame := range frames {
		maphash.WriteComparable(&hash, frame)
	}
	t.hashes[id] = hash.Sum64()
	return t.hashes[id]
}

func (t *tally) largestFirst() []*group {
	return slices.SortedFunc(maps.Values(t.groups), func(a, b *group) int {
		return cmp.Or(cmp.Compare(b.seconds, a.seconds), cmp.Compare(a.frames, b.frames))
	})
}

func (t *tally) evictSmallest() {
	for _, g := range slices.Backward(t.largestFirst()) {
		if t.frames <= maxKeptFrames/2 {
			break
		}
		delete(t.groups, g.groupKey)
		t.frames -= len(g.raw)
		t.leftOut += g.seconds
	}
	clear(t.names)
}

func (t *tally) record(stacks *record.Stacks, processes []*process) {
	stacks.Read, stacks.Dropped, stacks.Thinned = t.read, t.dropped, stacks.Thinned || t.thinned
	if t.longest == 0 {
		return
	}
	mean := func(seconds float64) float64 { return math.Round(seconds/t.longest.Seconds()*1e3) / 1e3 }
	parked, stuck := map[*group]float64{}, map[*group]record.Latencies{}
	for _, p := range processes {
		for _, s := range p.stays {
			if s.until-s.from < stuckAfter {
				continue
			}
			count := float64(s.count)
			stuck[s.group] = stuck[s.group].Plus(record.Latencies{Count: count, TotalMS: count * run.Millis(s.until-s.from)})
			if s.always {
				parked[s.group] += count * p.covered.Seconds()
			}
		}
	}
	leftOut := t.leftOut
	recorded := map[bool]int{}
	for _, g := range t.largestFirst() {
		running := g.activity == record.ActivityRunning
		if recorded[running] += len(g.raw); recorded[running] > maxRecordedFrames && !g.deadlocked {
			leftOut += g.seconds
			continue
		}
		entry := record.StackGroup{
			Runtime: g.runtime, Frames: t.safeFrames(g), Activity: g.activity, Kernel: g.kernel, OnClient: g.socket.accepted,
			Threads: mean(g.seconds), Parked: mean(min(parked[g], g.seconds)),
			Stuck: int(stuck[g].Count), StuckMS: math.Round(stuck[g].MeanMS()),
			HoldsGIL: g.holdsGIL, Blocks: g.blocks, Deadlocked: g.deadlocked,
		}
		if g.socket.peer.IsValid() {
			entry.Peer = g.socket.peer.String()
		}
		stacks.Groups = append(stacks.Groups, entry)
	}
	stacks.LeftOut = mean(leftOut)
}

func (t *tally) safeFrames(g *group) []record.Frame {
	safe := func(name string) string {
		if _, known := t.names[name]; !known {
			t.names[name] = safeName(name)
		}
		return t.names[name]
	}
	for _, frame := range g.raw[len(g.safe):] {
		g.safe = append(g.safe, record.Frame{Function: safe(frame.Function), File: safe(frame.File), Line: frame.Line})
	}
	return g.safe
}

// safeName masks before it cuts, since half a secret may no longer look like one. It keeps the end, which in a path
// or a qualified name says the most.
func safeName(name string) string {
	name = safetext.Escape(safetext.MaskText(name))
	if len(name) > maxNameBytes {
		name = "..." + strings.ToValidUTF8(name[len(name)-maxNameBytes+len("..."):], "")
	}
	return name
}
