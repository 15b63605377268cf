package memory

import (
	"fmt"

	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/report"
	"podtriage/internal/human"
)

const (
	// rereadRate, in bytes a second, is more than normal page cache turnover. At heavyRereadRate a fast disk hides the wait,
	// and the app pays in the CPU time of faults and reclaim.
	rereadRate, heavyRereadRate = 1 << 20, 8 << 20
	// stalledShare of the time without memory is felt, and at criticalStall the app hardly works.
	stalledShare, criticalStall = 0.1, 0.5
	// waitingForPages is the mean number of threads in disk waits that stands in for a stall on cgroup v1.
	waitingForPages = 0.25
	// atLimit leaves room for what one round of reclaim frees.
	atLimit = 0.9
	// ownBytes is what podtriage may take of the pod's limit, which is often the same as the app's.
	ownBytes = 24 << 20
)

func judgePaging(c usage.App) report.Result {
	p := c.Paging
	if p == nil {
		return c.UnseenCgroup("Cannot see whether " + c.Snapshot.Owner.Name() + " rereads its pages")
	}
	result := report.Result{Status: report.OK, Figures: report.Figures{"major_faults": float64(p.MajorFaults)}}
	limit := c.MemoryLimit()
	full := limit > 0 && float64(p.UsedBytes+ownBytes) >= atLimit*float64(limit)
	var reread int64
	if p.RefaultBytes != nil {
		reread = *p.RefaultBytes
		result.Figures["refault_bytes"] = float64(reread)
	} else if full { // below the limit, a major fault is a first read
		reread = p.MajorFaults * usage.SmallestPage
	}
	rate := float64(reread) / c.Seconds
	result.Summary = fmt.Sprintf("%s has room for its pages: it reread %s in %s", c.Snapshot.Owner.Title(),
		human.Bytes(reread), c.Watched())
	result.Evidence = []string{fmt.Sprintf("In %s it read back %s that had just been evicted, and had %s.",
		c.Watched(), human.Bytes(reread), human.Plural(p.MajorFaults, "major fault"))}

	blame := c.Budget.Blame("", report.ShareMemory)
	result.Share = blame.Share
	suffers := c.Budget.Blame("", report.ShareMemory, report.ShareCPU, report.ShareThrottled).Finding ||
		c.Budget.BlamesAny(report.ShareDisk)
	stalled := c.States.InDisk >= waitingForPages && (suffers || c.Budget.NoListener || rate >= heavyRereadRate/2)
	diskWait := fmt.Sprintf("On average %s threads waited for a disk %s.", phrase.Number(c.States.InDisk), c.When())
	wait := diskWait
	if c.Stalls != nil {
		result.Figures["stalled"] = c.Stalls.Memory
		stalled = c.Stalls.Memory >= stalledShare
		wait = fmt.Sprintf("It was stalled on memory for %s of the time (memory.pressure).", human.Percent(c.Stalls.Memory))
	}
	// A slow disk keeps the rate low, and memory.pressure leaves out the waits for pages that were read ahead.
	diskBound := blame.Finding || full && c.States.InDisk >= waitingForPages && c.Budget.NoListener && c.RereadsPages()
	if diskBound && !stalled {
		stalled = true
		wait = diskWait
	}
	result.Evidence = append(result.Evidence, wait)
	perSecond := human.Bytes(int64(rate))
	switch {
	case p.HighEvents > 0 && stalled:
		result.Summary = "The kernel holds " + c.Snapshot.Owner.Name() + " back at its memory.high of " + human.Bytes(p.HighBytes)
		result.Evidence = append([]string{fmt.Sprintf("It went over that mark %s in %s.",
			human.Plural(p.HighEvents, "time"), c.Watched()), wait}, result.Evidence[0])
		result.Fix = "Raise resources.requests.memory and resources.limits.memory: the kubelet sets memory.high between them."
	case rate < rereadRate && !diskBound:
		return result
	case !stalled && limit == 0 && c.Snapshot.App.Container == "":
		result.Summary = c.Snapshot.Owner.Title() + " is not seen to wait for pages. Its cgroup rereads some, but may be a whole host's"
		return result
	case !stalled && (rate < heavyRereadRate || !suffers || c.States.Running+c.States.InDisk < waitingForPages):
		result.Status, result.Notable = report.Info, true
		result.Summary = c.Snapshot.Owner.Title() + " rereads " + perSecond +
			" a second that did not stay in its cache, and is not seen to wait for it"
		return result
	case full:
		result.Summary = fmt.Sprintf("%s thrashes at its memory limit of %s: it rereads %s of its files a second",
			c.Snapshot.Owner.Title(), human.Bytes(limit), perSecond)
		result.Fix = "Raise resources.limits.memory until the files that it reads fit beside its heap, " +
			"or make the heap smaller. Their cache counts towards the limit."
	default:
		result.Summary = c.Snapshot.Owner.Title() + " thrashes, as the pod or the node is short of memory: it rereads " +
			perSecond + " of its files a second"
		result.Fix = "It is not at a limit of its own. Raise the pod's memory limit if it has one, " +
			"or else resources.requests.memory, so that it gets a node with room."
	}
	result.Status = c.Alarm()
	if result.Figures["stalled"] >= criticalStall {
		result.Status = report.Critical
	}
	if !stalled || p.RefaultBytes == nil {
		result.Confidence = report.Likely
	}
	return result
}
