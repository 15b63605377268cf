package volumes

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/internal/method"
)

// maxFilesChecked bounds the search for a changed file, and maxOfOneFolder keeps one folder from using it up.
const maxFilesChecked, maxOfOneFolder = 600, 150

// space is the result of one statfs call.
type space struct {
	bytes, freeBytes, inodes, freeInodes int64
	changed                              time.Time
	err                                  error
}

// measure reads a file system's free space, and may block forever on a hung mount. An app whose writes fail often holds no
// file open, so with needsProof it also finds when a nearly full volume was last changed.
func measure(path string, asRoot, needsProof bool) space {
	var fs unix.Statfs_t
	if err := unix.Statfs(path, &fs); err != nil {
		return space{err: err}
	}
	free := fs.Bavail
	if asRoot {
		free = fs.Bfree // root may use the reserve
	}
	r := space{
		bytes: int64(fs.Blocks) * fs.Frsize, freeBytes: int64(free) * fs.Frsize, inodes: int64(fs.Files), freeInodes: int64(fs.Ffree),
	}
	short := float64(r.freeBytes) < method.LowRoom*float64(r.bytes) || float64(r.freeInodes) < method.LowRoom*float64(r.inodes)
	if short && needsProof {
		r.changed = lastChange(path)
	}
	return r
}

// lastChange looks at the files nearest the top, and at no other file system. A write that fails
// for lack of space still sets its file's time.
func lastChange(top string) time.Time {
	var root unix.Stat_t
	if unix.Stat(top, &root) != nil {
		return time.Time{}
	}
	latest := root.Mtim.Nano()
	now := time.Now().UnixNano()
	folders := []string{top}
	for looked := 0; len(folders) > 0 && looked < maxFilesChecked; folders = folders[1:] {
		for _, name := range firstNames(folders[0]) {
			looked++
			path := folders[0] + "/" + name
			var file unix.Statx_t
			// The flags keep a mount below this one from being asked.
			err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_STATX_DONT_SYNC,
				unix.STATX_TYPE|unix.STATX_MTIME, &file)
			if err != nil || unix.Mkdev(file.Dev_major, file.Dev_minor) != root.Dev {
				continue
			}
			if changed := time.Unix(file.Mtime.Sec, int64(file.Mtime.Nsec)).UnixNano(); changed < now+int64(time.Minute) {
				latest = max(latest, changed)
			}
			if file.Mode&unix.S_IFMT == unix.S_IFDIR {
				folders = append(folders, path)
			}
		}
	}
	return time.Unix(0, latest)
}

func firstNames(folder string) []string {
	dir, err := os.OpenFile(folder, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxOfOneFolder) // what could be listed will do
	return names
}
