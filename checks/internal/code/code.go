// Package code gives each diagnosis the lines of the app that hold its time, from the sampled stacks.
package code

import (
	"cmp"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/containers"
	"podtriage/checks/internal/shared/stacks"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// kindsOf is what the threads behind a cause do. Other causes have no line of code.
var kindsOf = map[report.Cause][]stacks.Kind{
	report.CauseOwnCPU:         {stacks.CPU},
	report.CauseCPULimit:       {stacks.CPU},
	report.CauseOneThread:      anyKind,
	report.CauseLock:           {stacks.Lock, stacks.Pool},
	report.CauseSleep:          {stacks.Sleep},
	report.CauseSlowDependency: {stacks.Peer},
	report.CauseRoundTrips:     {stacks.Peer},
	report.CauseNagle:          {stacks.Peer},
	report.CauseDeadConnection: {stacks.Peer},
	report.CauseDNS:            {stacks.DNS},
	report.CauseDiskSlow:       {stacks.Disk},
	report.CauseLogPipe:        {stacks.Pipe},
	report.CauseSlowClient:     {stacks.Client},
	report.CauseWorkersBusy:    anyKind,
	report.CauseUnexplained:    anyKind,
}

// anyKind leaves out the wait for the GIL, whose holder has the line that matters.
var anyKind = []stacks.Kind{
	stacks.CPU, stacks.Lock, stacks.Pool, stacks.Sleep, stacks.Peer, stacks.DNS, stacks.Disk, stacks.Pipe, stacks.Other,
}

// Add sets the Code and Stacks of the diagnoses. Where a run with --stacks would give them, it says so in the first Fix.
func Add(s *record.Snapshot, diagnoses []report.Diagnosis) {
	for i := range diagnoses {
		d := &diagnoses[i]
		kinds := kindsOf[d.Cause]
		if kinds == nil {
			continue
		}
		view := cmp.Or(containers.View(s, d.Container), s)
		all := stacks.Groups(view.Stacks)
		if behind := threadsBehind(d, all, kinds); stacks.AreEnough(behind, view.Stacks) {
			holders := stacks.Holders(all, stacks.OfKind(behind, stacks.Lock, stacks.Pool))
			d.Code, d.Stacks = describe(behind, holders)
		}
		// The resolver, the disk and the log's reader are at fault whichever line waits for them.
		lineMatters := !slices.Contains([]report.Cause{report.CauseDNS, report.CauseDiskSlow, report.CauseLogPipe}, d.Cause)
		if step := advice.StacksStep(view); i == 0 && lineMatters && len(d.Code) == 0 && !strings.Contains(d.Fix, step) {
			d.Fix = strings.TrimPrefix(d.Fix+"\n"+step, "\n")
		}
	}
}

// threadsBehind picks the groups that make up a diagnosis's time.
func threadsBehind(d *report.Diagnosis, all []stacks.Group, kinds []stacks.Kind) []stacks.Group {
	groups := stacks.OfKind(all, kinds...)
	if slices.Equal(kinds, []stacks.Kind{stacks.Peer}) {
		groups = callersOf(d.Subject, groups)
	}
	if d.Cause == report.CauseCPULimit {
		return groups // background work uses up the quota too
	}
	requests := stacks.Where(groups, func(g stacks.Group) bool { return g.InRequest })
	// The requests may wait for a thread of the app's that does the work.
	workers := stacks.Where(groups, func(g stacks.Group) bool {
		works := g.Kind == stacks.CPU || g.Kind == stacks.Disk || g.Kind == stacks.Pipe
		calls := g.Kind == stacks.Peer && (g.Peer == d.Subject || g.Site >= 0 && !isParked(g))
		return !g.InRequest && (works || calls)
	})
	switch {
	case len(kinds) == 1 && stacks.Threads(requests) < minShare*stacks.Threads(workers):
		return workers
	case len(requests) > 0 || len(stacks.Requests(all)) > 0:
		return requests
	}
	// No server that we know is at work. Background threads stay where they are, as only deadlocked ones do too.
	return stacks.Where(groups, func(g stacks.Group) bool {
		if len(kinds) > 1 && d.Cause != report.CauseLock {
			return g.Kind == stacks.CPU // any wait may be a background thread's
		}
		return g.Site >= 0 && (!isParked(g) || g.Kind == stacks.Lock)
	})
}

func isParked(g stacks.Group) bool { return g.Parked > 0.9*g.Threads }

// callersOf keeps the groups that wait for one peer. That of a group is not known when its connection was
// short, or when another thread reads it.
func callersOf(peer string, groups []stacks.Group) []stacks.Group {
	seenWith := func(g stacks.Group, wanted bool) bool {
		return slices.ContainsFunc(groups, func(other stacks.Group) bool {
			return other.Peer != "" && (other.Peer == peer) == wanted && slices.Equal(other.Frames, g.Frames)
		})
	}
	certain := stacks.Where(groups, func(g stacks.Group) bool { return g.Peer == peer || g.Peer == "" && seenWith(g, true) })
	if slices.ContainsFunc(certain, func(g stacks.Group) bool { return g.Site >= 0 }) {
		return certain
	}
	return stacks.Where(groups, func(g stacks.Group) bool { return g.Peer == "" && !seenWith(g, false) })
}
