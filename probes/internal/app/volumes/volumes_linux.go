// Package volumes follows the file systems of the app's container: their free space, and the app's use of them.
package volumes

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/internal/app/asynccall"
	"podtriage/probes/internal/kernel/cgroup"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

const (
	// maxVolumes is more than a pod has. Of a host's mounts, those with the app's files come first.
	maxVolumes = 24
	// maxDescriptors bounds one reading, and maxOfOneProcess leaves some of that to the workers.
	// Files that stay open have the low numbers.
	maxDescriptors, maxOfOneProcess = 512, 128
	// timeout is how long a reading waits for a file system. A later answer is used at the next one.
	timeout      = 20 * time.Millisecond
	maxTextBytes = 200
)

// Tracker follows the volumes of one process.
type Tracker struct {
	app     procfs.Process
	isRoot  bool
	mounts  []manifest.VolumeMount
	began   time.Time
	started time.Time // of the app
	volumes []*volume
	listed  bool
}

type volume struct {
	procfs.Mount
	statfs      asynccall.Call[space]
	first, last *space
	// open and writing are the most files seen at once.
	open, writing       int
	firstDisk, lastDisk procfs.DiskTime
	firstIO, lastIO     cgroup.IO
}

// New takes the names of the volumes from mounts, which may be empty.
func New(app *record.App, mounts []manifest.VolumeMount) *Tracker {
	t := &Tracker{app: procfs.Default.Process(app.PID), isRoot: app.UID == 0, mounts: mounts, began: time.Now()}
	stat, _ := t.app.Stat()
	uptime, _ := procfs.Default.Uptime()
	t.started = t.began.Add(stat.Started - uptime)
	return t
}

// Read takes one reading. family is the app's processes, and traffic that of their cgroup.
func (t *Tracker) Read(ctx context.Context, family []procfs.Stat, traffic map[string]cgroup.IO) {
	open, writing := countFiles(family)
	isFirst := !t.listed
	if isFirst {
		t.list(open)
	}
	disks := procfs.Default.DiskTimes()
	for _, v := range t.volumes {
		v.open = max(v.open, open[v.ID])
		v.writing = max(v.writing, writing[v.ID])
		v.lastDisk, v.lastIO = disks[v.Device], traffic[v.Device]
		if isFirst {
			v.firstDisk, v.firstIO = v.lastDisk, v.lastIO
		}
		v.collect(0)
		// A FUSE server that takes a call and never answers leaves a thread that cannot even be killed.
		if !strings.HasPrefix(v.Type, "fuse") {
			path := t.app.Path("root") + v.Point
			needsProof := !v.ReadOnly && v.writing == 0
			v.statfs.Start(ctx, func() space { return measure(path, t.isRoot, needsProof) })
		}
	}
	for _, v := range t.volumes {
		v.collect(timeout)
	}
}

func (v *volume) collect(timeout time.Duration) {
	answer, came := v.statfs.Collect(timeout)
	if !came || answer.err != nil && v.last != nil {
		return
	}
	if v.last != nil && v.last.changed.After(answer.changed) {
		answer.changed = v.last.changed
	}
	v.first, v.last = cmp.Or(v.first, &answer), &answer
}

func countFiles(family []procfs.Stat) (open, writing map[int]int) {
	open, writing = map[int]int{}, map[int]int{}
	left := maxDescriptors
	for _, stat := range family {
		if left <= 0 {
			break
		}
		files, looked := procfs.Default.Process(stat.PID).FilesOnMounts(maxOfOneProcess)
		left -= looked
		for _, file := range files {
			open[file.MountID]++
			if file.Writing {
				writing[file.MountID]++
			}
		}
	}
	return open, writing
}

func (t *Tracker) list(open map[int]int) {
	t.listed = true
	mounts, _ := t.app.Mounts() // with none, the record has no volumes
	onTop := map[string]int{}
	for _, m := range mounts {
		onTop[m.Point] = m.ID
	}
	for _, m := range mounts {
		if onTop[m.Point] == m.ID && holdsData(m) {
			t.volumes = append(t.volumes, &volume{Mount: m})
		}
	}
	slices.SortStableFunc(t.volumes, func(a, b *volume) int { return min(open[b.ID], 1) - min(open[a.ID], 1) })
	t.volumes = t.volumes[:min(len(t.volumes), maxVolumes)]
}

// holdsData leaves out the kernel's own file systems, the kubelet's files, and Secrets and the like.
func holdsData(m procfs.Mount) bool {
	switch {
	case slices.Contains([]string{"autofs", "nsfs", "proc", "sysfs", "cgroup", "cgroup2", "rpc_pipefs", "hugetlbfs", "squashfs"}, m.Type),
		slices.Contains([]string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf"}, m.Point),
		m.Type == "tmpfs" && m.ReadOnly:
		return false
	}
	top, _, _ := strings.Cut(strings.TrimPrefix(m.Point, "/"), "/")
	return m.Point == "/dev/shm" || top != "dev" && top != "proc" && top != "sys"
}

// Record gives the watch so far.
func (t *Tracker) Record() []record.Volume {
	var volumes []record.Volume
	for _, v := range t.volumes {
		v.collect(0)
		volumes = append(volumes, t.recordOf(v))
	}
	return volumes
}

func (t *Tracker) recordOf(v *volume) record.Volume {
	r := record.Volume{
		Mount: safe(v.Point), Type: safe(v.Type), ReadOnly: v.ReadOnly, OpenFiles: v.open, WritingFiles: v.writing,
		UnansweredMS:     run.Millis(v.statfs.Pending()),
		Operations:       max(v.lastIO.Operations-v.firstIO.Operations, 0),
		DeviceOperations: max(v.lastDisk.Operations-v.firstDisk.Operations, 0),
		DeviceWaitMS:     run.Millis(max(v.lastDisk.Waited-v.firstDisk.Waited, 0)),
	}
	for _, mount := range t.mounts {
		if strings.TrimSuffix(mount.MountPath, "/") == v.Point {
			r.Name = safe(mount.Name)
		}
	}
	if v.last == nil {
		return r
	}
	if v.last.err != nil {
		r.Error = safe(v.last.err.Error())
		return r
	}
	r.Room = &record.Room{Bytes: v.last.bytes, FreeBytes: v.last.freeBytes, Inodes: v.last.inodes, FreeInodes: v.last.freeInodes}
	if v.first.err == nil {
		r.Room.GrowthBytes = v.first.freeBytes - v.last.freeBytes
	}
	if changed := v.last.changed; changed.After(t.started) {
		r.Room.ChangedAtAgeS = changed.Sub(t.started).Round(time.Millisecond).Seconds()
		r.Room.ChangedInWatch = changed.After(t.began)
	}
	return r
}

func safe(text string) string {
	return safetext.Clip(safetext.Escape(safetext.MaskText(text)), maxTextBytes)
}
