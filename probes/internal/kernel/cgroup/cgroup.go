// Package cgroup reads the limits and counters of a process's control group, v1 or v2. /sys/fs/cgroup may hold the
// container's own group, the host's root, or nothing. So the directory is worked out from the process's cgroup and
// mountinfo files, and accepted only if its cgroup.procs lists the process.
package cgroup

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"podtriage/internal/proctext"
)

const (
	// maxTableBytes holds the mount table of a node with tens of thousands of mounts.
	maxTableBytes = 16 << 20
	// maxLineBytes holds the longest overlay mount line.
	maxLineBytes = 1 << 20
	// maxSearched bounds the search for a group. It is several times the groups of a full node.
	maxSearched = 8192
)

// ErrNotVisible means that no mount within reach shows the process's group.
var ErrNotVisible = errors.New("the cgroup is not mounted where it can be read")

// Group is one process's control group. Its methods read the present values at each call.
type Group struct {
	cpu, cpuacct, memory, pids, io location
}

// location is where one controller keeps a group's files.
type location struct {
	v2   bool
	name string   // as /proc/PID/cgroup gives it
	dirs []string // the group, then each ancestor that the mount shows, up to the pod
	err  error
}

// Self finds the calling process's group.
func Self() (*Group, error) { return Of(os.Getpid()) }

// Of finds a process's group, through /proc/PID/root or else through the caller's own mounts. An error that matches
// fs.ErrPermission means that running as the process's user would succeed.
func Of(pid int) (*Group, error) { return open("/proc", pid) }

// readMounts gives the cgroup mounts of each /proc/PID folder, with mount points rewritten to lie under /proc/PID/root.
func readMounts(viewers ...string) (mounts []mount) {
	for _, viewer := range viewers {
		found, _ := readTable(viewer+"/mountinfo", parseMount) // if one process's mounts cannot be read, the other's may do
		for _, m := range found {
			m.point = path.Join(viewer, "root", m.point)
			mounts = append(mounts, m)
		}
	}
	return mounts
}

func open(proc string, pid int) (*Group, error) {
	dir := path.Join(proc, strconv.Itoa(pid))
	members, err := readTable(dir+"/cgroup", parseMembership)
	if err != nil {
		return nil, err
	}
	mounts := readMounts(dir, proc+"/self")
	g := &Group{
		cpu:     locate("cpu", pid, members, mounts),
		cpuacct: locate("cpuacct", pid, members, mounts),
		memory:  locate("memory", pid, members, mounts),
		pids:    locate("pids", pid, members, mounts),
		io:      locate("blkio", pid, members, mounts),
	}
	if g.cpu.err != nil && g.memory.err != nil {
		return nil, g.cpu.err
	}
	return g, nil
}

// SameCPUGroup reports whether two processes are in one CPU group. It needs no access to either.
func SameCPUGroup(pid, other int) bool {
	var names [2]string
	for i, p := range []int{pid, other} {
		members, _ := readTable("/proc/"+strconv.Itoa(p)+"/cgroup", parseMembership)
		m, ok := memberOf("cpu", members)
		if !ok {
			return false
		}
		names[i] = m.name
	}
	return names[0] == names[1]
}

func locate(controller string, pid int, members []membership, mounts []mount) location {
	member, ok := memberOf(controller, members)
	p := location{v2: member.controllers == nil, name: member.name, err: ErrNotVisible}
	if !ok {
		return p
	}
	for _, m := range mounts {
		if m.v2 != p.v2 || !m.v2 && !slices.Contains(m.options, controller) {
			continue
		}
		if _, err := os.Stat(m.point); errors.Is(err, os.ErrPermission) {
			p.err = err
			continue
		}
		for _, dir := range m.candidates(member.name) {
			switch listed, err := listsProcess(dir, pid); {
			case errors.Is(err, os.ErrPermission):
				p.err = err
			case listed:
				for p.dirs = []string{dir}; dir != m.point && !isPodGroup(path.Base(dir)); p.dirs = append(p.dirs, dir) {
					dir = path.Dir(dir)
				}
				p.dirs, p.err = fromControlled(p.dirs, controller), nil
				return p
			}
		}
	}
	return p
}

// fromControlled drops the leading dirs that lack the controller. On v2 a group has a controller only if its parent
// enables it. Otherwise its usage is counted in the nearest ancestor that has it.
func fromControlled(dirs []string, controller string) []string {
	for i, dir := range dirs {
		has, err := readTable(dir+"/cgroup.controllers", func(line string) (struct{}, bool) {
			return struct{}{}, slices.Contains(strings.Fields(line), controller)
		})
		// Stop at the machine's root, the one group with no cgroup.type. Its figures are not the app's.
		if _, rootErr := os.Stat(dir + "/cgroup.type"); err != nil || rootErr != nil {
			break
		}
		if len(has) > 0 {
			return dirs[i:]
		}
	}
	return dirs
}

// candidates lists the folders of the mount that may be the group. Usually there is one. But a privileged container
// mounts the node's whole tree, whose root our cgroup namespace shows as "/../../..". That gives the group's depth and
// not its path, so every folder at that depth is a candidate.
func (m mount) candidates(group string) []string {
	if below, ok := pathBelow(m.root, group); ok {
		return []string{path.Join(m.point, below)}
	}
	rootUp, rootDown := splitClimb(m.root)
	groupUp, below := splitClimb(group)
	if rootDown != "" || rootUp <= groupUp || strings.Contains(below+"/", "/../") {
		return nil
	}
	dirs := []string{m.point}
	for range rootUp - groupUp {
		var deeper []string
		for _, dir := range dirs {
			entries, _ := os.ReadDir(dir) // a group may be removed meanwhile
			for _, entry := range entries {
				if entry.IsDir() && len(deeper) < maxSearched {
					deeper = append(deeper, dir+"/"+entry.Name())
				}
			}
		}
		dirs = deeper
	}
	for i, dir := range dirs {
		dirs[i] = path.Join(dir, below)
	}
	return dirs
}

// splitClimb takes the leading "/.." steps off a path.
func splitClimb(name string) (up int, rest string) {
	for rest = strings.TrimSuffix(name, "/"); strings.HasPrefix(rest+"/", "/../"); up++ {
		rest = rest[len("/.."):]
	}
	return up, rest
}

// isPodGroup recognizes a pod's group under both cgroup drivers: podUID, and kubepods-QOS-podUID.slice. The groups
// above it, which a privileged container can see, belong to the node.
func isPodGroup(name string) bool {
	const shortestUID = 32 // that of a static pod
	name = strings.TrimSuffix(name, ".slice")
	_, uid, found := strings.Cut("-"+name, "-pod")
	return found && len(uid) >= shortestUID && strings.Trim(uid, "0123456789abcdef-_") == ""
}

// memberOf finds the line of /proc/PID/cgroup for a controller. It prefers v1, since on a hybrid host the v2 tree has
// only the controllers that v1 does not.
func memberOf(controller string, members []membership) (membership, bool) {
	i := slices.IndexFunc(members, func(m membership) bool { return slices.Contains(m.controllers, controller) })
	if i < 0 {
		i = slices.IndexFunc(members, func(m membership) bool { return m.controllers == nil })
	}
	if i < 0 {
		return membership{}, false
	}
	return members[i], true
}

// pathBelow gives a group's path relative to a mount's root. The kernel writes both relative to the reader's cgroup
// namespace, so both may start with "/.." and must not be cleaned.
func pathBelow(root, group string) (string, bool) {
	below, ok := strings.CutPrefix(group+"/", strings.TrimSuffix(root, "/")+"/")
	return below, ok && !slices.Contains(strings.Split(below, "/"), "..")
}

func listsProcess(dir string, pid int) (bool, error) {
	want := strconv.Itoa(pid)
	found, err := readTable(dir+"/cgroup.procs", func(line string) (string, bool) { return line, line == want })
	return len(found) > 0, err
}

// readTable keeps the lines of a file that parse accepts.
func readTable[Row any](name string, parse func(string) (Row, bool)) ([]Row, error) {
	f, err := openRegular(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var rows []Row
	lines := bufio.NewScanner(io.LimitReader(f, maxTableBytes))
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		if row, ok := parse(lines.Text()); ok {
			rows = append(rows, row)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return rows, nil
}

// openRegular opens only a regular file. The app controls these paths, and a named pipe there would block us.
func openRegular(name string) (*os.File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", name)
	}
	return os.Open(name)
}

// membership is a line of /proc/PID/cgroup. The v2 line names no controllers.
type membership struct {
	controllers []string
	name        string
}

func parseMembership(line string) (membership, bool) {
	fields := strings.SplitN(line, ":", 3)
	if len(fields) < 3 || !strings.HasPrefix(fields[2], "/") {
		return membership{}, false
	}
	m := membership{name: fields[2]}
	if fields[1] != "" {
		m.controllers = strings.Split(fields[1], ",")
	}
	return m, true
}

// mount is a cgroup line of /proc/PID/mountinfo.
type mount struct {
	root, point string
	v2          bool
	options     []string
}

func parseMount(line string) (mount, bool) {
	m, ok := proctext.ParseMount(line)
	if !ok || m.Type != "cgroup" && m.Type != "cgroup2" {
		return mount{}, false
	}
	return mount{root: m.Root, point: path.Clean("/" + m.Point), v2: m.Type == "cgroup2", options: m.Options}, true
}
