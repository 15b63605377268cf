package proctext

import (
	"slices"
	"strconv"
	"strings"
)

// Mount is a line of /proc/PID/mountinfo, which any user may read:
//
//	610 600 254:0 /var/lib/kubelet/pods/2ead7391/etc-hosts /etc/hosts rw,relatime shared:1 - ext4 /dev/vda rw
//
// See https://man7.org/linux/man-pages/man5/proc_pid_mountinfo.5.html.
type Mount struct {
	ID       int
	Device   string // major:minor
	Root     string // what is mounted, as a path within its own file system
	Point    string // where the process sees it
	Type     string
	Options  []string // the file system's, such as a v1 cgroup's controllers
	ReadOnly bool
}

// ParseMounts reads a whole mountinfo file. A mount comes after those that it covers.
func ParseMounts(text []byte) (mounts []Mount) {
	for line := range strings.Lines(string(text)) {
		if mount, ok := ParseMount(line); ok {
			mounts = append(mounts, mount)
		}
	}
	return mounts
}

// ParseMount reads one line of mountinfo.
func ParseMount(line string) (Mount, bool) {
	head, tail, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " - ")
	where, what := strings.Split(head, " "), strings.Split(tail, " ")
	if len(where) < 6 || len(what) < 3 {
		return Mount{}, false
	}
	id, err := strconv.Atoi(where[0])
	options := strings.Split(what[2], ",")
	return Mount{
		ID: id, Device: where[2], Root: unescape(where[3]), Point: unescape(where[4]), Type: what[0], Options: options,
		ReadOnly: slices.Contains(options, "ro") || slices.Contains(strings.Split(where[5], ","), "ro"),
	}, err == nil
}

// unescape undoes the kernel's octal escapes for white space and backslashes in a path.
var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
