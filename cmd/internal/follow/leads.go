// Package follow traces a request's time from one pod to the pods that it waits for, and tells the chain.
// It decides where to go and what the answer is. A Cluster does the examining.
package follow

import (
	"cmp"
	"net/netip"
	"slices"

	"podtriage/checks/report"
)

// largeShare of a request's time is worth following. No more than three peers can hold that much.
const largeShare = 0.3

// A Lead is a peer that holds much of a pod's time, or that a diagnosis blames.
type Lead struct {
	Peer string
	// Share is 0 where only a diagnosis points to the peer.
	Share     float64
	OfSlowest bool
}

// BlamesPeer is true of a diagnosis whose cause may lie in the pods behind its subject.
func BlamesPeer(d report.Diagnosis) bool {
	return isOnTheWire(d) || slices.Contains([]report.Cause{report.CauseSlowDependency, report.CauseFailingDependency}, d.Cause)
}

// isOnTheWire is true of a fault in the network between a pod and its peer.
func isOnTheWire(d report.Diagnosis) bool {
	return slices.Contains([]report.Cause{
		report.CauseUnreachable, report.CauseDeadConnection, report.CausePacketLoss, report.CauseSYNLoss,
	}, d.Cause)
}

// Leads gives the first peer that a diagnosis blames, and then those with a large share of the budget.
func Leads(rep *report.Report) []Lead {
	var leads []Lead
	if budget := budgetOf(rep); budget != nil {
		if budget.Slowest != nil {
			leads = peerShares(budget.Slowest.Shares, true)
		}
		leads = append(leads, peerShares(budget.Shares, false)...)
	}
	blamed := ""
	if at := slices.IndexFunc(rep.Diagnoses, BlamesPeer); at >= 0 {
		blamed = rep.Diagnoses[at].Subject
		leads = append(leads, Lead{Peer: blamed})
	}
	leads = slices.DeleteFunc(leads, func(l Lead) bool { return !isOutsidePod(l.Peer) || l.Peer != blamed && l.Share < largeShare })
	slices.SortStableFunc(leads, func(a, b Lead) int {
		return cmp.Or(trueFirst(a.Peer == blamed, b.Peer == blamed), cmp.Compare(b.Share, a.Share))
	})
	var distinct []Lead
	for _, lead := range leads {
		if !slices.ContainsFunc(distinct, func(l Lead) bool { return l.Peer == lead.Peer }) {
			distinct = append(distinct, lead)
		}
	}
	return distinct
}

// isOutsidePod is false of a loopback address, and of the wildcard of a listener.
func isOutsidePod(peer string) bool {
	address, _ := netip.ParseAddrPort(peer) // a name or a URL is outside
	return peer != "" && !address.Addr().Unmap().IsLoopback() && !address.Addr().IsUnspecified()
}

// peerShares adds up, for each peer, the waits for its answers, for connects and for lost packets.
func peerShares(shares []report.TimeShare, ofSlowest bool) (leads []Lead) {
	for _, share := range shares {
		if !slices.Contains([]report.ShareKind{report.SharePeer, report.ShareConnect, report.ShareRetransmit}, share.Kind) {
			continue
		}
		at := slices.IndexFunc(leads, func(l Lead) bool { return l.Peer == share.Subject })
		if at < 0 {
			at = len(leads)
			leads = append(leads, Lead{Peer: share.Subject, OfSlowest: ofSlowest})
		}
		leads[at].Share += share.Share
	}
	return leads
}

// budgetOf is the app's, or nil.
func budgetOf(rep *report.Report) *report.Budget {
	if len(rep.Budgets) == 0 {
		return nil
	}
	return &rep.Budgets[0]
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
