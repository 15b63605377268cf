package follow

import (
	"cmp"
	"slices"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// tell puts the chain into the first pod's report. Its diagnosis about the first peer keeps its cause
// and subject, by which diff pairs it, and gets the root's words, proof and fix.
func tell(rep *report.Report, chain []*tier, end string) {
	last := chain[len(chain)-1]
	rootPod, depth := findRoot(chain)
	if end == "" && len(last.replicas) > 0 && depth < len(chain) {
		end = "No fault was found in the " + human.Plural(len(last.replicas), "examined pod") + " of " + last.name() +
			", so look at what it is asked to do, and at the way there."
	}
	rep.Chain = &report.Chain{End: end}
	for _, each := range chain {
		rep.Chain.Hops = append(rep.Chain.Hops, each.hop)
	}
	if rootPod == nil {
		return
	}
	root := faultOf(rootPod)
	at := slices.IndexFunc(rep.Diagnoses, func(d report.Diagnosis) bool { return d.Subject == chain[0].hop.Peer })
	if at < 0 {
		// The front's own figures raised no alarm, as when only one replica's share of the requests is slow.
		if root.Share == 0 && !BlamesPeer(*root) && root.Cause != report.CauseLock {
			return
		}
		at = checks.AddWaitForPeer(rep, chain[0].hop.Peer, root.Status)
	}
	rep.Chain.Root = &report.Root{Namespace: rootPod.Namespace, Pod: rootPod.Pod, Cause: root.Cause, Subject: root.Subject}
	adoptRoot(rep, &rep.Diagnoses[at], chain[:depth], rootPod)
	// The root goes before the front's symptoms, but not before a fault of the front's own that ranks higher.
	told := rep.Diagnoses[at]
	if first := slices.IndexFunc(rep.Diagnoses[:at], isSymptom); first >= 0 {
		rep.Diagnoses = slices.Insert(slices.Delete(rep.Diagnoses, at, at+1), first, told)
	}
}

// findRoot gives the last pod on the way that has a fault, and its step. It is nil if none behind the first pod has.
func findRoot(chain []*tier) (root *report.Report, depth int) {
	for i, each := range chain {
		if len(each.slow) == 0 || faultOf(each.slow[0]) == nil {
			continue
		}
		// Both ends of a lossy path see the loss, and the caller knows to whom.
		caller := faultOf(each.caller)
		if caller != nil && isOnTheWire(*caller) && losesPacketsToClients(each.slow[0]) {
			break
		}
		root = each.slow[0]
		depth = i + 1
	}
	return root, depth
}

func losesPacketsToClients(rep *report.Report) bool {
	fault := faultOf(rep)
	isItsPeer := func(owner record.PeerOwner) bool { return owner.Subject == fault.Subject }
	return fault.Cause == report.CausePacketLoss && !slices.ContainsFunc(rep.Measurements.PeerOwners, isItsPeer)
}

func adoptRoot(rep *report.Report, told *report.Diagnosis, way []*tier, rootPod *report.Report) {
	root := faultOf(rootPod)
	status := worse(told.Status, root.Status)
	var waits, comparisons []string
	for _, each := range way {
		if fault := faultOf(each.caller); fault != nil && (each.caller != rep || told.Summary != "") {
			waits = slices.Insert(waits, 0, "In pod "+each.caller.Pod+": "+fault.Summary)
			status = worse(status, fault.Status)
		}
		if compared := each.comparison(); compared != "" {
			comparisons = append(comparisons, compared)
		}
	}
	told.Summary = headline(rep, rootPod.Pod, root.Summary)
	told.Status = status
	told.Evidence = slices.Concat(comparisons, root.Evidence)
	told.Effects = append(waits, told.Effects...)
	told.Fix = "In pod " + rootPod.Pod + " of namespace " + rootPod.Namespace + ": " + root.Fix
	told.Confidence = root.Confidence
	told.Code = root.Code
	told.Stacks = root.Stacks
	// A diagnosis has the fix of its first result, and is as bad as its worst.
	for i := range rep.Results {
		if result := &rep.Results[i]; result.ID == told.Results[0].ID && result.Subject == told.Results[0].Subject {
			result.Fix = told.Fix
			result.Status = worse(result.Status, status)
		}
	}
	slices.SortStableFunc(rep.Results, func(a, b report.Result) int { return a.Status.Compare(b.Status) })
	rep.Status = rep.Results[0].Status
}

// headline is what the front's users see, and then the root.
func headline(front *report.Report, rootPod, root string) string {
	budget := cmp.Or(budgetOf(front), &report.Budget{})
	cause := "In pod " + rootPod + ": " + root
	switch {
	case budget.RequestMS == 0:
		return cause
	case budget.MostTimeOut:
		return "Requests time out after " + human.Millis(budget.RequestMS) + ". " + cause
	case budget.Slowest != nil:
		return human.Percent(budget.Slowest.Fraction) + " of requests take " + human.Millis(budget.Slowest.RequestMS) + ". " + cause
	}
	return "Requests take " + human.Millis(budget.RequestMS) + ". " + cause
}

func worse(a, b report.Status) report.Status {
	if a.AtLeast(b) {
		return a
	}
	return b
}
