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

// MinBlamed is the share of slow requests' time that makes its holder a finding. The largest share always is one.
const MinBlamed = 0.15

// Verdict is the rule that all the checks of a share have in common, for their documentation.
var Verdict = fmt.Sprintf("A finding when requests suffer and this holds the largest part of their time, or %s of it. "+
	"Its status is that of %s.", phrase.Percent(MinBlamed), id.AppRequests)

// Blame is the part of suffering requests' time that one resource holds. The zero value is none.
type Blame struct {
	report.TimeShare
	// Finding is set when that part is large enough to be told.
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

// Weigh gives a result its share. A finding makes it at least as bad as what the requests go through.
func (b Blame) Weigh(result *report.Result) {
	result.Share = b.Share
	if b.Finding {
		result.Status = waits.Worse(result.Status, b.Of.Status)
	}
}

// Headline is as in "Requests take 460 ms, and 94% of that is" what.
func (b Blame) Headline(what string) string {
	return fmt.Sprintf("%s, and %s of that is %s", b.Of.Latency(), human.Percent(b.Share), what)
}

// isOfSockets is true of the kinds that the checks of the pod's sockets judge, whichever container they are of.
func isOfSockets(kind report.ShareKind) bool {
	return slices.Contains([]report.ShareKind{
		report.SharePeer, report.ShareConnect, report.ShareRetransmit, report.ShareNagle, report.ShareDNS, report.ShareClient,
	}, kind)
}
