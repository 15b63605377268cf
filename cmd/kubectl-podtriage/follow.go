package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"podtriage/checks/report"
	"podtriage/cmd/internal/cli"
	"podtriage/cmd/internal/remote"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// maxSteps reaches a database behind two services.
const maxSteps = 3

// A link is one pod of a chain, each of which waits for the next.
type link struct {
	// via is how the pod before it reaches it. The first has none.
	via    record.PeerOwner
	report report.Report
}

// trail is --follow in progress.
type trail struct {
	*call    // the default run, as the user's targets and container are the first pod's alone
	chain    []link
	followed []report.Followed
	// end says why the last link's peer does not continue the chain.
	end string
}

// followCause examines the pods behind the peer that a report blames first, and so on, and tells the chain in that diagnosis.
func (c *call) followCause(ctx context.Context, rep *report.Report) error {
	next := *c
	next.Call = cli.NewCall()
	next.container = ""
	next.podSpec = nil
	next.force = false
	if err := next.ParsePassed(nil); err != nil {
		return err
	}
	next.Output = c.Output
	t := &trail{call: &next, chain: []link{{report: *rep}}}
	for t.step(ctx) {
	}
	if len(t.chain) == 1 && t.end == "" {
		c.narrate("The first diagnosis blames no peer, so there is nothing to follow.")
		return nil
	}
	rep.Followed = t.followed
	told := tellChain(t.chain, t.end)
	rep.Diagnoses[0] = told
	// A diagnosis has the fix of its first result.
	for i, result := range rep.Results {
		if (report.ResultRef{ID: result.ID, Subject: result.Subject}) == told.Results[0] {
			rep.Results[i].Fix = told.Fix
		}
	}
	return nil
}

// step adds a link to the chain, if there is one.
func (t *trail) step(ctx context.Context) bool {
	last := t.chain[len(t.chain)-1].report
	if len(last.Diagnoses) == 0 || !remote.BlamesPeer(last.Diagnoses[0]) {
		return false
	}
	peer := last.Diagnoses[0].Subject
	owners := last.Measurements.PeerOwners
	at := slices.IndexFunc(owners, func(owner record.PeerOwner) bool { return owner.Subject == peer })
	switch {
	case at < 0:
		t.end = peer + " was not followed: no other pod or Service that you may list has that address."
		return false
	case len(t.chain) > maxSteps:
		t.end = fmt.Sprintf("%s was not followed, as %d steps are the most.", peer, maxSteps)
		return false
	}
	pods, err := t.newPods(ctx, owners[at])
	if err != nil {
		t.end = peer + " was not followed: " + safetext.Escape(err.Error()) + "."
		return false
	}
	reports := t.examineAll(ctx, owners[at], pods)
	if len(reports) == 0 {
		t.end = "No pod behind " + peer + " could be examined: " + t.followed[len(t.followed)-1].Error + "."
		return false
	}
	worst := slices.MinFunc(reports, func(a, b report.Report) int { return a.Status.Compare(b.Status) })
	if len(worst.Diagnoses) == 0 {
		t.end = fmt.Sprintf("No fault was found in %s behind %s, so look at what it is asked to do.", human.Plural(len(reports), "examined pod"), peer)
		return false
	}
	t.chain = append(t.chain, link{via: owners[at], report: worst})
	return true
}

// newPods gives those that have not been examined, as many as may be touched without a question.
func (t *trail) newPods(ctx context.Context, owner record.PeerOwner) ([]remote.Target, error) {
	pods, err := remote.PodsBehind(ctx, t.client, owner)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, t.hasExamined)
	if len(pods) == 0 {
		return nil, errors.New("it has no running pod that was not examined already")
	}
	// Each step leaves a share for those that may come after it.
	room := (maxUnasked - 1 - len(t.followed)) / (maxSteps + 1 - len(t.chain))
	if len(pods) > room && !t.yes {
		t.narrate(fmt.Sprintf("Taking %d of the %s behind %s; --yes takes them all.", room, human.Plural(len(pods), "pod"), owner.Subject))
		pods = pods[:room]
	}
	if err := t.CheckShare(min(t.parallel, len(pods))); err != nil {
		return nil, err
	}
	return pods, t.checkRights(ctx, pods[0])
}

func (t *trail) hasExamined(pod remote.Target) bool {
	first := t.chain[0].report
	return first.Namespace == pod.Namespace() && first.Pod == pod.Name() ||
		slices.ContainsFunc(t.followed, func(f report.Followed) bool { return f.Namespace == pod.Namespace() && f.Pod == pod.Name() })
}

// examineAll gives the reports of the pods that could be examined.
func (t *trail) examineAll(ctx context.Context, owner record.PeerOwner, pods []remote.Target) (reports []report.Report) {
	atOnce := min(t.parallel, len(pods))
	t.client = t.client.In(owner.Namespace)
	runner := t.newRunner(atOnce)
	runner.Announce = t.narrate
	t.narrate(fmt.Sprintf("Following %s to %s.", owner.Subject, human.Plural(len(pods), "pod")))
	outcomes := make([]remote.Outcome, len(pods))
	failures := make([]error, len(pods))
	inParallel(atOnce, len(pods), func(i int) { outcomes[i], failures[i] = runner.Examine(ctx, pods[i], t.scope()) })
	for i, pod := range pods {
		followed := report.Followed{
			Step: len(t.chain), Peer: owner.Subject, Service: owner.Service, Namespace: pod.Namespace(), Pod: pod.Name(), Status: report.Unknown,
		}
		if failures[i] != nil {
			followed.Error = safetext.Escape(safetext.MaskText(failures[i].Error()))
		} else {
			followed.Status = outcomes[i].Report.Status
			followed.Diagnoses = outcomes[i].Report.Diagnoses
			reports = append(reports, outcomes[i].Report)
		}
		t.followed = append(t.followed, followed)
	}
	return reports
}

// tellChain gives the first pod's diagnosis the last pod's proof and fix. The waits in between are its effects.
func tellChain(chain []link, end string) report.Diagnosis {
	told := chain[0].report.Diagnoses[0]
	if len(chain) > 1 {
		last := chain[len(chain)-1].report
		root := last.Diagnoses[0]
		var summary string
		var waits []string
		for i, next := range chain[1:] {
			waiter := chain[i].report
			summary += waiter.Pod + " waits for " + ownerName(next.via) + "; "
			waits = slices.Insert(waits, 0, "In pod "+waiter.Pod+": "+waiter.Diagnoses[0].Summary)
		}
		told.Summary = summary + "in pod " + last.Pod + ": " + root.Summary
		told.Evidence = root.Evidence
		told.Effects = append(waits, told.Effects...)
		told.Fix = "In pod " + last.Pod + " of namespace " + last.Namespace + ": " + root.Fix
		if root.Confidence == report.Possible {
			told.Confidence = report.Possible
		}
	}
	if end != "" {
		told.Evidence = append(slices.Clone(told.Evidence), end)
	}
	return told
}

func ownerName(owner record.PeerOwner) string {
	if owner.Service == "" {
		return "pod " + owner.Pods[0]
	}
	return "Service " + owner.Service
}
