// Package execload measures what exec probes and kubectl exec cost a node: how often the runtime runs one, in which
// containers, and the CPU of the daemons involved. It reads only what /proc shows to every user.
package execload

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"podtriage/probes/internal/kernel/procfs"
)

// PollEvery is how often Poll must run. A `runc exec` lives 20 ms or more, a `crun exec` about half that.
const PollEvery = 5 * time.Millisecond

const (
	// forkToExec is how long we keep checking a shim's new child for its exec of the runtime. On a loaded node that can
	// take many polls.
	forkToExec = 500 * time.Millisecond
	// rememberFor is how long a counted exec stays known, so that its children and threads, which have the same command
	// line, are not counted again.
	rememberFor = 30 * time.Second
	// maxNewPIDs is the most PIDs tried one by one. Past that, listing /proc is cheaper.
	maxNewPIDs = 2000
	// maxContainers is ten times what a full node runs. Further ones count in the total alone.
	maxContainers = 5000
	idBytes       = 64
)

// Counter counts the runtime's exec commands as they start.
type Counter struct {
	Execs       int
	ByContainer map[string]int

	proc    procfs.FS
	lastPID int
	young   map[int]time.Time
	counted map[int]time.Time
	// commands are the command lines already counted. Each exec has its own --process file, so a repeated command line
	// is a fork. The parent's PID would not show that: crun forks twice, and orphans the grandchild.
	commands map[string]time.Time
}

// NewCounter counts from now on.
func NewCounter(proc procfs.FS) (*Counter, error) {
	c := &Counter{proc: proc, ByContainer: map[string]int{}, young: map[int]time.Time{}, counted: map[int]time.Time{}}
	c.commands = map[string]time.Time{}
	var err error
	c.lastPID, err = c.newestPID()
	return c, err
}

// newestPID reads the last PID that the kernel allocated. Some kernels lack ns_last_pid, but loadavg ends in the same number.
func (c *Counter) newestPID() (int, error) {
	text, err := c.proc.Sysctl("kernel/ns_last_pid")
	if err != nil {
		text, err = c.proc.Sysctl("../loadavg")
		if err != nil {
			return 0, err
		}
	}
	return strconv.Atoi(text[strings.LastIndexByte(text, ' ')+1:])
}

// Poll looks at the processes that have started since the last call.
func (c *Counter) Poll(now time.Time) {
	if newest, err := c.newestPID(); err == nil && newest != c.lastPID {
		for _, pid := range c.between(c.lastPID, newest) {
			c.young[pid] = now
		}
		c.lastPID = newest
		maps.DeleteFunc(c.counted, func(_ int, at time.Time) bool { return now.Sub(at) > rememberFor })
		maps.DeleteFunc(c.commands, func(_ string, at time.Time) bool { return now.Sub(at) > rememberFor })
	}
	// In rising order, so that a parent is counted before its child is seen.
	for _, pid := range slices.Sorted(maps.Keys(c.young)) {
		if age := now.Sub(c.young[pid]); !c.examine(pid, now, age == 0) || age > forkToExec {
			delete(c.young, pid)
		}
	}
}

func (c *Counter) between(old, newest int) []int {
	if newest > old && newest-old <= maxNewPIDs {
		pids := make([]int, newest-old)
		for i := range pids {
			pids[i] = old + 1 + i
		}
		return pids
	}
	pids, _ := c.proc.PIDs()
	return slices.DeleteFunc(pids, func(pid int) bool {
		if newest < old { // the numbers have wrapped
			return pid > newest && pid <= old
		}
		return pid > newest || pid <= old
	})
}

// examine counts pid if it is an exec, and says whether to look at it again.
func (c *Counter) examine(pid int, now time.Time, first bool) (again bool) {
	process := c.proc.Process(pid)
	stat, err := process.Stat()
	if err != nil {
		return first // a PID is allocated a moment before it appears in /proc
	}
	if _, isChild := c.counted[stat.Parent]; isChild || stat.Zombie() {
		return false
	}
	runtime := isRuntime(stat.Name)
	if !runtime && !startsRuntimes(stat.Name) {
		return false
	}
	if status, err := process.Status(); err != nil || status.ThreadGroup != pid {
		return false
	}
	if !runtime {
		return true
	}
	argv, _ := process.Cmdline()
	if id, isExec := execTarget(argv); isExec {
		c.count(pid, id, strings.Join(argv, " "), now)
		return false
	}
	return len(argv) == 0 // it is empty for a moment during execve
}

func (c *Counter) count(pid int, id, command string, now time.Time) {
	c.counted[pid] = now
	if _, isFork := c.commands[command]; isFork {
		return
	}
	c.commands[command] = now
	c.Execs++
	if id != "" && (c.ByContainer[id] > 0 || len(c.ByContainer) < maxContainers) {
		c.ByContainer[strings.Clone(id)]++
	}
}

// isRuntime reports whether a process name is an OCI runtime's. runc and crun re-execute a sealed copy of themselves,
// and are then named memfd:..., exe or a number.
func isRuntime(name string) bool {
	for _, runtime := range [...]string{"runc", "crun", "youki", "runsc", "memfd:"} {
		if strings.Contains(name, runtime) {
			return true
		}
	}
	return name == "exe" || strings.Trim(name, "0123456789") == ""
}

func startsRuntimes(name string) bool {
	group, known := groupOf(name)
	return known && (group == Shims || group == "crio")
}

// execTarget reads the command line that containerd, CRI-O and Docker all give an
// OCI runtime: RUNTIME [flags] exec [flags] --process FILE [flags] ID.
func execTarget(argv []string) (id string, isExec bool) {
	at := slices.Index(argv, "exec")
	isProcessFlag := func(arg string) bool { return arg == "--process" || strings.HasPrefix(arg, "--process=") }
	if at < 1 || !slices.ContainsFunc(argv[at:], isProcessFlag) {
		return "", false
	}
	if last := argv[len(argv)-1]; isContainerID(last) {
		id = last
	}
	return id, true
}

func isContainerID(s string) bool {
	return len(s) == idBytes && strings.Trim(s, "0123456789abcdef") == ""
}
