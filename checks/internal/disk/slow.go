package disk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// diskHeld is the share of one thread's time in disk waits that is worth a note.
	diskHeld = 0.4
	// hungMS is far longer than statfs takes on a working file system.
	hungMS = 3000
	// busyDevice is the mean number of operations under way at which a device can account for a wait.
	busyDevice = 0.3
)

func judgeDiskWait(c usage.App) report.Result {
	if c.Snapshot.Vitals.Threads == nil {
		return report.Result{
			Status: report.Unknown, Summary: "Cannot see whether " + c.Snapshot.Owner.Name() + " waits for a disk",
			Fix: advice.AccessFix(c.Snapshot),
		}
	}
	waiting := c.States.InDisk
	proof := fmt.Sprintf("On average %s threads were in a disk wait %s, most of them named %s.",
		phrase.Number(waiting), c.When(), c.GroupWithMost(inDisk).Name)
	// The cgroup also counts processes that are too short-lived to be sampled.
	if c.Stalls != nil && c.Stalls.IO > waiting {
		waiting = c.Stalls.IO
		proof = fmt.Sprintf("For %s of %s, some of its threads waited for I/O (io.pressure).", human.Percent(waiting), c.Watched())
	}
	result := report.Result{
		Status: report.OK, Summary: c.Snapshot.Owner.Title() + " hardly waited for a disk in " + c.Watched(),
		Figures: report.Figures{"waiting": waiting},
	}
	blame := c.Budget.Blame(likeliestMount(c), report.ShareDisk)
	result.Share = blame.Share
	suspects := slowSuspects(c)
	if len(suspects) > 0 && isHung(suspects[0]) {
		return judgeHung(c, suspects[0], result)
	}
	if waiting < diskHeld && !blame.Finding {
		return result
	}
	result.Summary, result.Evidence = c.Snapshot.Owner.Title()+" waits for a disk", []string{proof}
	result.Fix = "Give the volume more IOPS or throughput, or make " + c.Snapshot.Owner.Name() + " read and sync less."
	if waitsForFUSE(c) {
		result.Evidence = append(result.Evidence, "They wait for a FUSE server to answer.")
		result.Fix = "Look at the process that serves the mount, such as its CSI driver's pod, and at the store behind it. " +
			"Keep the files that requests need on a local volume, or cache them."
	}
	switch {
	case len(suspects) > 0:
		result.Subject = suspects[0].Mount
		result.Summary = c.Snapshot.Owner.Title() + " waits for the disk of " + volumeName(suspects[0])
		result.Evidence = append(result.Evidence, volumeEvidence(c, suspects)...)
	case !c.Snapshot.App.Readable:
		result.Fix += " Its open files tell which volume. " + advice.AccessFix(c.Snapshot)
	}
	if blame.Finding || c.Budget.NoListener && waiting >= usage.MostOfAThread {
		result.Status, result.Confidence = report.Warning, report.Likely
		blame.Weigh(&result)
		return result
	}
	result.Status, result.Notable = report.Info, true
	result.Summary += ", but no request is seen to suffer from it"
	return result
}

func inDisk(s record.ThreadStates) float64 { return s.InDisk }

func judgeHung(c usage.App, v record.Volume, result report.Result) report.Result {
	result.Subject = v.Mount
	result.Summary = volumeName(v) + " does not answer"
	result.Evidence = []string{fmt.Sprintf("This %s mount has left a question for its size unanswered for %s.",
		v.Type, human.Millis(v.UnansweredMS))}
	result.Fix = "Check the server behind it, and the node's path to that server. A new pod on another node mounts it afresh."
	switch waiting := result.Figures["waiting"]; {
	case waiting >= diskHeld:
		result.Status = report.Critical
		result.Evidence = append(result.Evidence,
			fmt.Sprintf("On average %s of %s's threads were in uninterruptible sleep.", phrase.Number(waiting), c.Snapshot.Owner.Name()))
	case v.OpenFiles > 0:
		result.Status = c.Alarm()
		result.Evidence = append(result.Evidence, c.Snapshot.Owner.Title()+" has "+human.Plural(v.OpenFiles, "file")+" open there.")
	default:
		result.Status, result.Notable = report.Info, true
		result.Summary += ", but " + c.Snapshot.Owner.Name() + " is not seen to use it"
	}
	return result
}

func isHung(v record.Volume) bool { return v.UnansweredMS >= hungMS }

func isFUSE(v record.Volume) bool { return strings.HasPrefix(v.Type, "fuse") || v.Type == "virtiofs" }

// waitsForFUSE reports whether most of the disk waits are for a FUSE server.
func waitsForFUSE(c usage.App) bool { return 2*c.States.InFUSE > c.States.InDisk }

func isRemote(v record.Volume) bool {
	return slices.ContainsFunc([]string{"nfs", "cifs", "smb", "ceph", "lustre", "fuse", "9p", "virtiofs"}, func(kind string) bool {
		return strings.HasPrefix(v.Type, kind)
	})
}

// slowSuspects gives the volumes that the app may be waiting for, the likeliest first. The kernel
// does not say which file a thread waits for.
func slowSuspects(c usage.App) []record.Volume {
	suspects := slices.DeleteFunc(slices.Clone(c.Volumes), func(v record.Volume) bool {
		if waitsForFUSE(c) { // a thread may wait to open a file there, with none open
			return !isFUSE(v)
		}
		return v.Type == "tmpfs" || !isHung(v) && v.OpenFiles == 0 && v.Operations == 0
	})
	signs := func(v record.Volume) []int64 {
		busy := v.DeviceWaitMS/1000 >= busyDevice*c.Seconds
		return []int64{boolToInt(isHung(v)), boolToInt(v.OpenFiles > 0), boolToInt(busy),
			boolToInt(isRemote(v)), v.Operations, int64(v.WritingFiles), boolToInt(v.Mount != "/")}
	}
	slices.SortStableFunc(suspects, func(a, b record.Volume) int { return slices.Compare(signs(b), signs(a)) })
	return suspects
}

func boolToInt(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func volumeEvidence(c usage.App, suspects []record.Volume) []string {
	v := suspects[0]
	use := fmt.Sprintf("It had up to %s open there, %s for writing", human.Plural(v.OpenFiles, "file"), human.Count(v.WritingFiles))
	if v.Operations > 0 {
		use += fmt.Sprintf(", and got %s reads and writes a second from the device", phrase.Number(float64(v.Operations)/c.Seconds))
	}
	var evidence []string
	if v.OpenFiles > 0 || v.Operations > 0 {
		evidence = append(evidence, use+".")
	}
	if v.DeviceOperations > 0 {
		evidence = append(evidence, fmt.Sprintf("The device took %s for each, which leaves out any wait at a cgroup's I/O limit.",
			human.Millis(v.DeviceWaitMS/float64(v.DeviceOperations))))
	}
	var others []string
	for _, other := range suspects[1:] {
		if other.OpenFiles > 0 || waitsForFUSE(c) {
			others = append(others, other.Mount)
		}
	}
	if len(others) > 0 {
		evidence = append(evidence, "It may also be waiting for "+phrase.ListSome(others, len(others))+".")
	}
	return evidence
}

// volumeName writes "/data (volume db)".
func volumeName(v record.Volume) string {
	switch {
	case v.Name != "":
		return v.Mount + " (volume " + v.Name + ")"
	case v.Mount == "/":
		return "/ (the root file system)"
	}
	return cmp.Or(v.Mount, "a volume")
}
