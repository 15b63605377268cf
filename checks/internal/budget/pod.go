package budget

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/internal/containers"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Pod holds the budgets of a pod's containers. Time that one spends waiting for another is broken down by the other's
// budget.
type Pod struct {
	claimers []Claimer
	// containers starts with the app's budget.
	containers []*Budget
	// known caches budgets by their measurements, including those of the windows of a long watch.
	known map[*record.Slices]*Budget
	// bug is what ForPod panicked with, if it did.
	bug error
}

// ForPod works out the budget of each container that was examined.
func ForPod(s *record.Snapshot, claimers ...Claimer) (p *Pod) {
	p = &Pod{claimers: claimers, known: map[*record.Slices]*Budget{}}
	defer func() {
		if cause := recover(); cause != nil {
			p.containers, p.bug = nil, fmt.Errorf("in the time budget: %v", cause)
		}
	}()
	p.containers = []*Budget{p.measure(s)}
	for _, other := range s.OtherContainers {
		if view := containers.View(s, other.Name); view != nil && view.Vitals.Slices != nil {
			p.containers = append(p.containers, p.measure(view))
		}
	}
	joined := make([]report.Budget, len(p.containers))
	for i, b := range p.containers {
		joined[i] = p.withSidecars(b)
	}
	for i, b := range p.containers {
		b.Budget = joined[i]
	}
	for _, b := range p.containers {
		assignBlames(b, p.containers)
	}
	return p
}

func (p *Pod) measure(s *record.Snapshot) *Budget {
	b := measure(s, p.claimers)
	if b.Samples > 0 {
		p.known[b.Slices] = b
	}
	return b
}

// Of gives the budget of the container, or the window of a long watch, that a snapshot is about. After a bug it
// panics, which makes each check that needs the budget unknown and leaves the rest of the report standing.
func (p *Pod) Of(s *record.Snapshot) *Budget {
	if p.bug != nil {
		panic(p.bug)
	}
	if s.Vitals != nil && p.known[s.Vitals.Slices] != nil {
		return p.known[s.Vitals.Slices]
	}
	b := p.measure(s)
	assignBlames(b, []*Budget{b})
	return b
}

// Judge adapts a function that needs the budget to the signature of a socket check.
func (p *Pod) Judge(judge func(*record.Snapshot, *Budget) []report.Result) func(*record.Snapshot, *record.Waits) []report.Result {
	return func(s *record.Snapshot, _ *record.Waits) []report.Result { return judge(s, p.Of(s)) }
}

// OfListener gives the budget that is about a listener's requests, or else that of the snapshot's own container.
func (p *Pod) OfListener(s *record.Snapshot, address string) *Budget {
	own := p.Of(s)
	if own != p.containers[0] {
		return own
	}
	for _, b := range p.containers {
		if b.Listener.Address == address {
			return b
		}
	}
	return own
}

// Report lists the budgets. There are none unless the app's was measured.
func (p *Pod) Report() (budgets []report.Budget) {
	for _, b := range p.containers {
		if p.containers[0].Samples > 0 && b.Samples > 0 {
			budgets = append(budgets, b.Budget)
		}
	}
	return budgets
}

func (p *Pod) withSidecars(b *Budget) report.Budget {
	joined := b.Budget
	if len(b.Shares) > 0 {
		joined.Shares = normalizeShares(p.resolve(b.Shares, []*Budget{b}, false), b.RequestMS)
	}
	if b.Slowest != nil {
		slowest := *b.Slowest
		slowest.Shares = normalizeShares(p.resolve(slowest.Shares, []*Budget{b}, true), slowest.RequestMS)
		joined.Slowest = &slowest
	}
	return joined
}

// resolve replaces each wait for another container with that container's own shares. callers is the call chain, which ends
// with the owner of shares.
func (p *Pod) resolve(shares []report.TimeShare, callers []*Budget, slowest bool) (resolved []report.TimeShare) {
	for _, share := range shares {
		callee := p.calleeOf(share, callers)
		if callee == nil {
			resolved = append(resolved, share)
			continue
		}
		theirs := callee.Shares
		if slowest {
			theirs = callee.blamed()
		}
		for _, part := range p.resolve(theirs, append(slices.Clip(callers), callee), slowest) {
			fraction := part.Share
			// Time that the callee cannot explain stays the caller's wait for it, unless both budgets cover the same
			// requests.
			if part.Kind == report.ShareUnseen && callee != p.containers[0] {
				part = share
			}
			part.Share = share.Share * fraction
			if part.Kind != report.ShareUnseen {
				part.Container = cmp.Or(part.Container, callee.Container)
			}
			resolved = append(resolved, part)
		}
	}
	return resolved
}

// calleeOf finds the container that a share waits for. A wait behind a Unix socket shows as unseen.
func (p *Pod) calleeOf(share report.TimeShare, callers []*Budget) *Budget {
	caller := callers[len(callers)-1]
	local := share.Kind == report.SharePeer && slices.ContainsFunc(caller.Slices.Peers, func(peer record.PeerSlices) bool {
		return peer.Local && peer.Address == share.Subject
	})
	for _, b := range p.containers {
		switch {
		case slices.Contains(callers, b) || b.NoListener || len(b.Shares) == 0:
		case local && !b.behindProxy && network.Port(b.Listener.Address) == network.Port(share.Subject),
			share.Kind == report.ShareUnseen && b.behindProxy && b.Listener.Address == caller.Listener.Address:
			return b
		}
	}
	return nil
}

// assignBlames gives each share of a slow container's budget to the container whose checks report it. pod starts with the
// app's budget.
func assignBlames(b *Budget, pod []*Budget) {
	// A few slow requests beside another container's many are an effect of its trouble, as probes that time out are.
	overshadows := func(other *Budget) bool { return other.Suffers() && b.Requests() < MinBlamed*other.Requests() }
	if !b.Suffers() || slices.ContainsFunc(pod, overshadows) {
		return
	}
	for i, share := range b.blamed() {
		judge := b
		at := slices.IndexFunc(pod, func(other *Budget) bool { return other.Container == share.Container })
		if at >= 0 && share.Container != "" {
			judge = pod[at]
		}
		if isNetworkShare(share.Kind) {
			judge = pod[0]
		}
		judge.blames = append(judge.blames, Blame{TimeShare: share, Finding: i == 0 || share.Share >= MinBlamed, Of: b})
	}
}
