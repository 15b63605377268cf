package disk

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/usage"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// Each level needs a share and an amount: 1% of a terabyte is room enough.
	fullShare, fullBytes, fullInodes    = 0.01, 16 << 20, 16
	tightShare, tightBytes, tightInodes = 0.05, 512 << 20, 5000
	// setUpS is the time in which an entrypoint may fill a volume that the app then only reads.
	setUpS = 5
)

func judgeFreeSpace(c usage.App) []report.Result {
	var tight, fine []record.Volume
	var unread []string
	for _, v := range c.Volumes {
		switch {
		case v.ReadOnly:
		case v.Room == nil:
			unread = append(unread, v.Mount)
		case lacks(v.Room, tightShare, tightBytes, tightInodes) != "":
			tight = append(tight, v)
		case v.Room.Bytes > 0:
			fine = append(fine, v)
		}
	}
	if len(tight) > 0 {
		return judgeFileSystems(c, tight)
	}
	if len(fine) == 0 && (len(unread) > 0 || len(c.Volumes) == 0) {
		return []report.Result{{
			Status: report.Unknown, Summary: "Cannot see how full " + c.Snapshot.Owner.Name() + "'s volumes are",
			Fix: advice.AccessFix(c.Snapshot),
		}}
	}
	result := report.Result{Status: report.OK, Summary: c.Snapshot.Owner.Title() + " has no volume that it can write to"}
	slices.SortStableFunc(fine, func(a, b record.Volume) int { return cmp.Compare(freeShare(a.Room), freeShare(b.Room)) })
	if len(fine) > 0 {
		result.Summary = fmt.Sprintf("No volume is full; the fullest, %s, has %s of %s left",
			fine[0].Mount, human.Bytes(fine[0].Room.FreeBytes), human.Bytes(fine[0].Room.Bytes))
	}
	for _, v := range fine {
		if v.WritingFiles > 0 || v.Name != "" {
			result.Evidence = append(result.Evidence, volumeName(v)+" has "+describeFreeSpace(v.Room)+".")
		}
	}
	if len(unread) > 0 {
		result.Evidence = append(result.Evidence, "Not measured: "+phrase.ListSome(unread, len(unread))+".")
	}
	// A mount that the app writes to may be the full one.
	if at := slices.IndexFunc(c.Volumes, func(v record.Volume) bool { return v.Room == nil && v.WritingFiles > 0 }); at >= 0 {
		result.Status = report.Unknown
		result.Summary = "Cannot see how full " + volumeName(c.Volumes[at]) + " is"
		result.Fix = "Ask it from " + c.Snapshot.Owner.Name() + "'s container, knowing that this hangs if the mount does:" +
			inApp(c, advice.FreeSpace(c.Volumes[at].Mount))
	}
	return []report.Result{result}
}

// judgeFileSystems reports each file system once, under the mount that the app uses: the node's disk backs both its root and
// every emptyDir.
func judgeFileSystems(c usage.App, tight []record.Volume) (results []report.Result) {
	signs := func(v record.Volume) []int64 {
		return []int64{boolToInt(v.WritingFiles > 0), boolToInt(v.Room.ChangedInWatch),
			boolToInt(v.Room.ChangedAtAgeS > setUpS), boolToInt(v.Name != "")}
	}
	slices.SortStableFunc(tight, func(a, b record.Volume) int { return slices.Compare(signs(b), signs(a)) })
	var told []record.Volume
	for _, v := range tight {
		at := slices.IndexFunc(told, func(other record.Volume) bool { return sameFileSystem(v.Room, other.Room) })
		if at >= 0 {
			results[at].Evidence = append(results[at].Evidence, volumeName(v)+" has the same figures.")
			continue
		}
		told = append(told, v)
		results = append(results, judgeNearlyFull(c, v))
	}
	return results
}

func sameFileSystem(a, b *record.Room) bool {
	return a.Bytes == b.Bytes && a.FreeBytes == b.FreeBytes && a.Inodes == b.Inodes && a.FreeInodes == b.FreeInodes
}

func freeShare(r *record.Room) float64 { return float64(r.FreeBytes) / float64(r.Bytes) }

// lacks says what a file system is short of: "space", "inodes" or "".
func lacks(r *record.Room, share float64, bytes, inodes int64) string {
	switch {
	case r.Bytes > 0 && r.FreeBytes <= min(int64(share*float64(r.Bytes)), bytes):
		return "space"
	case r.Inodes > 0 && r.FreeInodes <= min(int64(share*float64(r.Inodes)), inodes):
		return "inodes"
	}
	return ""
}

func describeFreeSpace(r *record.Room) string {
	words := human.Bytes(r.FreeBytes) + " left of " + human.Bytes(r.Bytes)
	if r.Inodes > 0 {
		words += ", and " + human.Count(r.FreeInodes) + " left of " + human.Plural(r.Inodes, "inode")
	}
	return words
}

func judgeNearlyFull(c usage.App, v record.Volume) report.Result {
	room := v.Room
	gone := lacks(room, fullShare, fullBytes, fullInodes)
	short := cmp.Or(gone, lacks(room, tightShare, tightBytes, tightInodes))
	result := report.Result{
		Subject: v.Mount, Status: report.Warning, Summary: volumeName(v) + " is nearly out of " + short,
		Evidence: []string{"It has " + describeFreeSpace(room) + "."}, Fix: freeSpaceFix(c, v, short),
		Figures: report.Figures{"free_bytes": float64(room.FreeBytes), "size_bytes": float64(room.Bytes)},
	}
	if room.Inodes > 0 {
		result.Figures["free_inodes"] = float64(room.FreeInodes)
	}
	if gone != "" {
		result.Status, result.Summary = report.Critical, volumeName(v)+" is full: it has no "+gone+" left"
	}
	switch {
	case v.WritingFiles > 0:
		result.Evidence = append(result.Evidence,
			c.Snapshot.Owner.Title()+" has "+human.Plural(v.WritingFiles, "file")+" open for writing there.")
	case room.ChangedInWatch:
		result.Evidence = append(result.Evidence, "Files there were written to during the watch.")
	case room.ChangedAtAgeS > setUpS && gone != "":
		// A file that cannot be created leaves no trace.
		result.Status, result.Confidence = report.Warning, report.Likely
		result.Evidence = append(result.Evidence, fmt.Sprintf("Files there were last written to %s after %s started.",
			human.Millis(1000*room.ChangedAtAgeS), c.Snapshot.Owner.Name()))
	default:
		result.Status, result.Notable = report.Info, true
		result.Summary += ", but " + c.Snapshot.Owner.Name() + " is not seen to write there"
	}
	if room.GrowthBytes > 0 {
		result.Evidence = append(result.Evidence, fmt.Sprintf("It lost %s in %s.", human.Bytes(room.GrowthBytes), c.Watched()))
	}
	return result
}

func freeSpaceFix(c usage.App, v record.Volume, short string) string {
	grow := "enlarge the volume"
	switch v.Type {
	case "tmpfs":
		grow = "give it an emptyDir with a larger sizeLimit, which counts towards the memory limit"
	case "overlay":
		grow = "move it to a volume: this is the node's own disk"
	}
	if short == "inodes" {
		return "Delete the many small files, or " + grow + ". This counts them:" + inApp(c, advice.FilesByFolder(v.Mount))
	}
	return "Delete what " + c.Snapshot.Owner.Name() + " no longer needs, or " + grow +
		". This shows what takes the room:" + inApp(c, advice.SpaceByFolder(v.Mount))
}

// inApp runs a command on a mount in the app's container, as a debug container has no volumes.
func inApp(c usage.App, line string) string {
	if !advice.InDebugContainer(c.Snapshot) {
		return advice.Line(c.Snapshot, advice.Here.Tool(line))
	}
	return advice.Line(c.Snapshot, advice.Exec(line))
}
