package budget

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/internal/shared/network"
	"podtriage/checks/internal/shared/stacks"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// correctByStacks gives the time that was unseen, or put down to a lock, to what the requests' stacks show. The kernel
// sees nothing of a goroutine's sleep or mutex, nor of one call among many on a shared connection.
// Whether the requests suffer is judged before, and never by their stacks.
func (b *Budget) correctByStacks(s *record.Snapshot, claims []Claim) {
	all := stacks.Groups(s.Stacks)
	requests := stacks.Requests(all)
	if stacks.AreEnough(stacks.Where(requests, stacks.Group.IsMultiplexed), s.Stacks) {
		b.SharedPeer = b.findSharedPeer(s, requests)
	}
	open := unexplainedShare(b.Shares)
	if open == 0 || !stacks.AreEnough(requests, s.Stacks) {
		return
	}
	// Requests that have no stack, as in an event loop, stay unseen.
	whole := max(stacks.Threads(requests), b.InProgress())
	var missing []report.TimeShare
	var sum float64
	for _, share := range b.sharesInStacks(all, requests) {
		share.Share = max(share.Share/whole-b.alreadyAttributed(share), 0)
		missing = append(missing, share)
		sum += share.Share
	}
	for i := range missing {
		part := &missing[i]
		part.Share /= max(sum, open)
		if at := slices.IndexFunc(claims, func(c Claim) bool { return c.Kind == part.Kind && c.Subject == part.Subject }); at >= 0 {
			part.Name = claims[at].Name
		}
		b.fromStacks = append(b.fromStacks, report.TimeShare{Kind: part.Kind, Subject: part.Subject, Share: part.Share * open})
	}
	b.Shares = normalizeShares(reassign(b.Shares, missing), b.RequestMS)
	if b.Slowest != nil {
		b.Slowest.Shares = normalizeShares(reassign(b.Slowest.Shares, missing), b.Slowest.RequestMS)
	}
}

// RestsOnStacks reports whether only the stacks showed most of this time, so that the kernel's counters are no proof of it.
func (b Blame) RestsOnStacks() bool {
	return b.Of != nil && find(b.Of.fromStacks, b.Kind, b.Subject).Share > Most*b.Of.ShareOf(b.Kind, b.Subject)
}

// StacksProof words the evidence for a share that RestsOnStacks. doing is a state, such as "asleep".
func (b Blame) StacksProof(doing string) string {
	return fmt.Sprintf("Their sampled stacks show %s of the requests %s, or behind one that is.",
		human.Percent(find(b.Of.fromStacks, b.Kind, b.Subject).Share), doing)
}

// isUnexplained is true of the shares that stacks may reassign: unseen time, and waits for a lock.
func isUnexplained(share report.TimeShare) bool {
	return share.Kind == report.ShareUnseen || share.Kind == report.ShareLock
}

func unexplainedShare(shares []report.TimeShare) float64 {
	return find(shares, report.ShareUnseen, "").Share + find(shares, report.ShareLock, "").Share
}

// reassign gives each part its fraction of the unexplained time. The lock's share shrinks by what the parts took.
func reassign(shares, parts []report.TimeShare) []report.TimeShare {
	open, lock := unexplainedShare(shares), find(shares, report.ShareLock, "")
	assigned := slices.DeleteFunc(slices.Clone(shares), isUnexplained)
	for _, part := range parts {
		part.Share *= open
		lock.Share = max(lock.Share-part.Share, 0)
		assigned = append(assigned, part)
	}
	return append(assigned, lock)
}

// alreadyAttributed is how much of the same wait the sockets and threads have shown, under any kind that looks alike in a
// stack.
func (b *Budget) alreadyAttributed(share report.TimeShare) (given float64) {
	for _, other := range b.Shares {
		sameKind := stackKinds[other.Kind] == stackKinds[share.Kind]
		samePeer := share.Kind != report.SharePeer || other.Subject == share.Subject
		if !isUnexplained(other) && sameKind && samePeer {
			given += other.Share
		}
	}
	return given
}

// stackKinds is how each kind of share looks in a stack.
var stackKinds = map[report.ShareKind]stacks.Kind{
	report.ShareCPU: stacks.CPU, report.ShareThrottled: stacks.CPU, report.ShareCPUWait: stacks.CPU, report.ShareGC: stacks.CPU,
	report.ShareDisk: stacks.Disk, report.ShareMemory: stacks.Disk, report.ShareLog: stacks.Pipe,
	report.ShareLock: stacks.Lock, report.ShareSleep: stacks.Sleep, report.ShareDNS: stacks.DNS,
	report.SharePeer: stacks.Peer, report.ShareConnect: stacks.Peer, report.ShareRetransmit: stacks.Peer, report.ShareNagle: stacks.Peer,
}

// sharesInStacks lists what the requests' stacks wait on. Each Share holds a mean number of requests, not yet a fraction.
func (b *Budget) sharesInStacks(all, requests []stacks.Group) (shares []report.TimeShare) {
	add := func(share report.TimeShare, threads float64) {
		at := slices.IndexFunc(shares, func(other report.TimeShare) bool {
			return other.Kind == share.Kind && other.Subject == share.Subject
		})
		if at < 0 {
			at, shares = len(shares), append(shares, report.TimeShare{Kind: share.Kind, Subject: share.Subject})
		}
		shares[at].Share += threads
	}
	polls := b.pollingPart(requests)
	for _, g := range requests {
		threads := g.Threads - polls*g.Parked
		// A queue is never a cause: its time goes to what the holders of the lock or the pool do.
		holders := []stacks.Group{g}
		if g.Kind == stacks.Lock || g.Kind == stacks.Pool {
			if found := stacks.Holders(all, []stacks.Group{g}); len(found) > 0 && g.Kernel != record.KernelFileLock {
				holders = found
			}
		}
		for _, h := range holders {
			if share, known := b.shareOfGroup(h); known {
				add(share, threads*h.Threads/stacks.Threads(holders))
			}
		}
	}
	return shares
}

// pollingPart is the part of the parked handlers that serve long polls or streams. The rest are needed to account for the
// requests in progress: a thread that serves one slow request after another is always in the same place too.
func (b *Budget) pollingPart(requests []stacks.Group) float64 {
	var parked float64
	for _, g := range requests {
		parked += g.Parked
	}
	if b.Stuck || parked == 0 {
		return 0
	}
	return min(max(stacks.Threads(requests)-b.InProgress(), 0)/parked, 1)
}

// shareOfGroup names what a group does as a share of the budget.
func (b *Budget) shareOfGroup(g stacks.Group) (share report.TimeShare, known bool) {
	kind := g.Kind
	connecting := slices.IndexFunc(b.Shares, func(s report.TimeShare) bool { return s.Kind == report.ShareConnect && s.Share >= MinBlamed })
	switch {
	case g.Threads == 0:
		return share, false
	case g.WaitsForPool() && connecting >= 0: // a request waits in its pool while another goroutine connects for it
		return b.Shares[connecting], true
	case kind == stacks.Lock, kind == stacks.Pool && (g.WaitsForPool() || g.Blocks),
		kind == stacks.Sleep && g.Blocks && !b.AnswersAny(): // a holder that gets nowhere
		return report.TimeShare{Kind: report.ShareLock}, true
	case kind == stacks.Sleep:
		return report.TimeShare{Kind: report.ShareSleep}, true
	case kind == stacks.Pipe:
		return report.TimeShare{Kind: report.ShareLog}, true
	case kind == stacks.Peer && (g.Peer != "" || g.IsMultiplexed()):
		address := cmp.Or(g.Peer, b.SharedPeer)
		return report.TimeShare{Kind: report.SharePeer, Subject: address}, address != ""
	case kind == stacks.GIL:
		kind = stacks.CPU
	}
	// A stack does not tell computing from being throttled, nor name a disk or a resolver. The kernel's largest such share does.
	at := slices.IndexFunc(b.Shares, func(share report.TimeShare) bool { return kind != stacks.Idle && stackKinds[share.Kind] == kind })
	if at < 0 {
		return share, false
	}
	return b.Shares[at], true
}

// findSharedPeer gives the upstream of multiplexed calls, if exactly one fits: it gets a call for most requests, and no
// thread reads from it directly.
func (b *Budget) findSharedPeer(s *record.Snapshot, requests []stacks.Group) string {
	var fits []string
	for _, d := range s.Vitals.Waits.Dependencies {
		calledDirectly := slices.ContainsFunc(requests, func(g stacks.Group) bool { return g.Peer == d.Address && !g.IsMultiplexed() })
		isBusy := b.Stuck || float64(d.Delivery.Segments) >= Most*b.Slow.Count
		if !d.Foreign && d.Connections > 0 && isBusy && !calledDirectly && !network.IsDatabase(d.Address) {
			fits = append(fits, d.Address)
		}
	}
	if len(fits) != 1 {
		return ""
	}
	return fits[0]
}
