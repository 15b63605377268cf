package execwatch

import (
	"cmp"
	"slices"
	"time"
)

// maxCommandsFitted bounds the search for periods when every run has another command.
const maxCommandsFitted = 16

// Declared is an exec probe of the pod's spec.
type Declared struct {
	Container string
	Command   []string
	Period    time.Duration
	// Startup marks a startup probe. It stops once the container has started, so a run is matched to other probes first.
	Startup bool
	// Waiting is set for a probe that its initial delay or a startup probe holds back. A run is matched to it last.
	Waiting bool
}

// Schedule is the runs of one probe. With no Period, it is the runs of one command that came at irregular times.
type Schedule struct {
	Runs   []Run
	Period time.Duration
}

// Grouping is the runs that may be probes, sorted into schedules.
type Grouping struct {
	// Declared has a schedule for each declared probe, in their order. It may have no runs.
	Declared []Schedule
	// Found are the schedules that match no declared probe. Strays are the remaining runs, grouped by command.
	Found, Strays []Schedule
}

// Example picks the run that shows the command most fully, which is the one caught soonest after its start.
func (s Schedule) Example() Run {
	count := map[string]int{}
	for _, run := range s.Runs {
		count[label(run)]++
	}
	return slices.MaxFunc(s.Runs, func(a, b Run) int {
		return cmp.Or(cmp.Compare(len(a.Commands), len(b.Commands)), cmp.Compare(count[label(a)], count[label(b)]))
	})
}

type grouper struct {
	log   *Log
	taken []bool
}

// Group sorts the runs of a log into schedules.
func Group(log Log, declared []Declared) Grouping {
	g := grouper{log: &log, taken: make([]bool, len(log.Runs))}
	for i, run := range log.Runs {
		g.taken[i] = run.Origin != PossibleProbe
	}
	result := Grouping{Declared: g.takeDeclared(declared)}
	for _, id := range g.identities() {
		result.Found = append(result.Found, g.takeSchedules(id)...)
	}
	for _, schedules := range [][]Schedule{result.Declared, result.Found} {
		for i := range schedules {
			g.takeLateRuns(&schedules[i])
		}
	}
	for _, id := range g.identities() {
		strays := slices.DeleteFunc(g.fitter(id).candidates, func(c candidate) bool { return !c.sure && label(log.Runs[c.index]) == "" })
		if len(strays) > 0 {
			result.Strays = append(result.Strays, g.take(fit{runs: strays}))
		}
	}
	result.Strays = append(result.Strays, g.byLabel()...)
	return result
}

// takeLateRuns adds to a schedule the runs that an overloaded node started long after they were due.
func (g *grouper) takeLateRuns(s *Schedule) {
	if len(s.Runs) < runsForPeriod {
		return
	}
	example := s.Example()
	id := &identity{container: example.Container, first: example}
	id.learn(s.Runs)
	for _, c := range g.fitter(id).candidates {
		at, _ := slices.BinarySearchFunc(s.Runs, c.start, func(run Run, start time.Duration) int { return cmp.Compare(run.Start, start) })
		clearBefore := at == 0 || c.start-s.Runs[at-1].Start > s.Period
		clearAfter := at == len(s.Runs) || s.Runs[at].Start-c.start > s.Period/2
		if clearBefore && clearAfter {
			g.taken[c.index] = true
			s.Runs = slices.Insert(s.Runs, at, g.log.Runs[c.index])
		}
	}
}

func (g *grouper) takeDeclared(declared []Declared) []Schedule {
	order := make([]int, len(declared))
	for i := range order {
		order[i] = i
	}
	// A long period also fits some of the runs of a short one, so the short periods are matched first.
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(declared[a].rank(), declared[b].rank()) })
	schedules := make([]Schedule, len(declared))
	before := slices.Clone(g.taken)
	for _, i := range order {
		schedules[i] = g.take(g.fitter(g.declaredIdentity(declared[i])).bestWith(declared[i].Period))
	}
	for _, probe := range declared {
		if _, more := g.fitter(g.declaredIdentity(probe)).best(); more {
			// The command runs more often than the spec says, so the pod file is not this pod's.
			g.taken = before
			return g.takeByObservedPeriod(declared, order)
		}
	}
	return schedules
}

func (d Declared) rank() time.Duration {
	const beyondAnyPeriod = 24 * time.Hour
	switch {
	case d.Waiting:
		return d.Period + 2*beyondAnyPeriod
	case d.Startup:
		return d.Period + beyondAnyPeriod
	}
	return d.Period
}

func (g *grouper) takeByObservedPeriod(declared []Declared, order []int) []Schedule {
	schedules := make([]Schedule, len(declared))
	for _, i := range order {
		f := g.fitter(g.declaredIdentity(declared[i]))
		found, ok := f.best()
		if !ok {
			found = f.bestWith(declared[i].Period)
		}
		schedules[i] = g.take(found)
	}
	return schedules
}

func (g *grouper) declaredIdentity(probe Declared) *identity {
	id := &identity{container: probe.Container, declared: append([]string{}, probe.Command...)}
	id.learn(g.log.Runs)
	return id
}

// identities lists the commands of the runs that are in no schedule yet: those read in full first, then the most frequent.
func (g *grouper) identities() []*identity {
	groups := g.byLabel()
	slices.SortStableFunc(groups, func(a, b Schedule) int {
		known := func(s Schedule) int { return min(len(s.Runs[0].Commands), 1) + min(len(s.Runs[0].Names), 1) }
		return cmp.Or(cmp.Compare(known(b), known(a)), cmp.Compare(len(b.Runs), len(a.Runs)))
	})
	var ids []*identity
	for _, group := range groups[:min(len(groups), maxCommandsFitted)] {
		id := &identity{container: group.Runs[0].Container, first: group.Runs[0]}
		id.learn(g.log.Runs)
		ids = append(ids, id)
	}
	return ids
}

func (g *grouper) takeSchedules(id *identity) []Schedule {
	var schedules []Schedule
	for {
		found, ok := g.fitter(id).best()
		if !ok || !slices.ContainsFunc(found.runs, func(c candidate) bool { return c.sure }) {
			break
		}
		schedules = append(schedules, g.take(found))
	}
	// Probes with the same command are numbered in this order, which must not depend on when the watch began.
	slices.SortStableFunc(schedules, func(a, b Schedule) int { return cmp.Compare(a.Period, b.Period) })
	return schedules
}

func (g *grouper) fitter(id *identity) fitter {
	f := fitter{log: g.log}
	for i, run := range g.log.Runs {
		if g.taken[i] {
			continue
		}
		if like := id.likeness(run); like != unlike {
			f.candidates = append(f.candidates, candidate{i, run.Start, run.End, like == surely})
		}
	}
	return f
}

func (g *grouper) take(found fit) Schedule {
	schedule := Schedule{Period: found.period}
	for _, c := range found.runs {
		g.taken[c.index] = true
		schedule.Runs = append(schedule.Runs, g.log.Runs[c.index])
	}
	return schedule
}

// byLabel groups the runs that are in no schedule yet, by container and label.
func (g *grouper) byLabel() []Schedule {
	type key struct{ container, command string }
	var groups []Schedule
	position := map[key]int{}
	for i, run := range g.log.Runs {
		if g.taken[i] {
			continue
		}
		k := key{run.Container, label(run)}
		if _, ok := position[k]; !ok {
			position[k] = len(groups)
			groups = append(groups, Schedule{})
		}
		groups[position[k]].Runs = append(groups[position[k]].Runs, run)
	}
	return groups
}
