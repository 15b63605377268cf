package procfs

import (
	"os"
	"strconv"
	"strings"

	"podtriage/internal/proctext"
)

// Mount is a line of /proc/PID/mountinfo, which any user may read.
type Mount = proctext.Mount

// Mounts lists the process's mounts. One that is mounted over another comes later.
func (p Process) Mounts() ([]Mount, error) {
	data, err := p.ReadFile("mountinfo")
	return proctext.ParseMounts(data), err
}

// OpenFile is where an open file lies, and how it was opened.
type OpenFile struct {
	MountID int
	Writing bool
}

// FilesOnMounts finds the mount of each open file among the first limit descriptors, and returns how many it looked at.
// It never touches the files themselves, so a hung file system cannot block it.
func (p Process) FilesOnMounts(limit int) (files []OpenFile, looked int) {
	_ = p.eachName("fd", func(name string) bool { // a process that is gone has no files
		looked++
		if link, _ := os.Readlink(p.Path("fd/" + name)); strings.HasPrefix(link, "/") && !strings.HasPrefix(link, "/dev/null") {
			info, _ := p.ReadFile("fdinfo/" + name)
			files = append(files, parseFileInfo(string(info)))
		}
		return looked < limit
	})
	return files, looked
}

func parseFileInfo(text string) (file OpenFile) {
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		switch key {
		case "flags":
			flags, _ := strconv.ParseInt(value, 8, 64)
			file.Writing = int(flags)&(os.O_WRONLY|os.O_RDWR) != 0
		case "mnt_id":
			file.MountID, _ = strconv.Atoi(value)
		}
	}
	return file
}
