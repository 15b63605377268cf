package budget

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/shared/id"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
)

// MinBlamed is the share of the slow requests' time from which a resource is a finding. The largest share is always one.
const MinBlamed = 0.15

// Verdict documents the rule that all checks based on the budget have in common.
var Verdict = fmt.Sprintf("A finding when requests suffer and this holds the largest part of their time, or %s of it. "+
	"Its status is that of %s.", phrase.Percent(MinBlamed), id.AppRequests)

// Blame is one resource's share of the latency of slow requests. The zero value means that it has none.
type Blame struct {
	report.TimeShare
	// Finding is set when the share is large enough to report.
	Finding bool
	// Of is the budget that it is a part of.
	Of *Budget
}

// Blame looks a resource up, and adds up its shares if there are several kinds.
func (b *Budget) Blame(subject string, kinds ...report.ShareKind) (sum Blame) {
	for _, blame := range b.blames {
		switch {
		case blame.Subject != subject || !slices.Contains(kinds, blame.Kind):
		case sum.Of == nil:
			sum = blame
		case sum.Of == blame.Of:
			sum.Share += blame.Share
			sum.MS += blame.MS
			sum.Finding = sum.Finding || sum.Share >= MinBlamed
		}
	}
	return sum
}

// Subjects lists the peers or resolvers that hold time of some kinds, the largest share first.
func (b *Budget) Subjects(kinds ...report.ShareKind) (subjects []string) {
	for _, blame := range b.blames {
		if slices.Contains(kinds, blame.Kind) && !slices.Contains(subjects, blame.Subject) {
			subjects = append(subjects, blame.Subject)
		}
	}
	return subjects
}

// BlamesAny reports whether a kind of share is a finding, whatever its subject.
func (b *Budget) BlamesAny(kind report.ShareKind) bool {
	return slices.ContainsFunc(b.blames, func(blame Blame) bool { return blame.Kind == kind && blame.Finding })
}

// Weigh sets a result's share. If the share is a finding, the result becomes at least as severe as the budget's status.
func (b Blame) Weigh(result *report.Result) {
	result.Share = b.Share
	if b.Finding {
		result.Status = waits.Worse(result.Status, b.Of.Status)
	}
}

// Headline gives a sentence such as "Requests take 460 ms, and 94% of that is <what>".
func (b Blame) Headline(what string) string {
	return fmt.Sprintf("%s, and %s of that is %s", b.Of.Latency(), human.Percent(b.Share), what)
}

// isNetworkShare is true of the kinds that the socket checks judge. Those run once for the pod, whose containers share a
// network.
func isNetworkShare(kind report.ShareKind) bool {
	return slices.Contains([]report.ShareKind{
		report.SharePeer, report.ShareConnect, report.ShareRetransmit, report.ShareNagle, report.ShareDNS, report.ShareClient,
	}, kind)
}
