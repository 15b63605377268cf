package procfs

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// Mount is a line of /proc/PID/mountinfo, which any user may read.
type Mount struct {
	ID                  int
	Device, Point, Type string
	ReadOnly            bool
}

// Mounts lists the process's mounts. One that is mounted over another comes later.
func (p Process) Mounts() ([]Mount, error) {
	data, err := p.ReadFile("mountinfo")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	var mounts []Mount
	for line := range strings.Lines(string(data)) {
		head, tail, _ := strings.Cut(line, " - ")
		where, what := strings.Fields(head), strings.Fields(tail)
		if len(where) < 6 || len(what) < 2 {
			continue
		}
		id, _ := strconv.Atoi(where[0])
		options := strings.Split(where[5]+","+what[len(what)-1], ",")
		mounts = append(mounts, Mount{ID: id, Device: where[2], Point: unescape(where[4]), Type: what[0], ReadOnly: slices.Contains(options, "ro")})
	}
	return mounts, err
}

// OpenFile is where an open file lies, and how it was opened.
type OpenFile struct {
	MountID int
	Writing bool
}

// FilesOnMounts looks at up to limit descriptors, and says how many. It asks nothing of the files'
// own file systems, so one that hangs cannot hold it up.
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
