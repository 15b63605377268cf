package procfs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

// namesPerRead keeps memory flat for a process with a million files.
const namesPerRead = 1024

// Schedule is a thread's time on a CPU, and its time waiting for one.
type Schedule struct{ Ran, Waited time.Duration }

// OpenFileCount counts the open files. Since Linux 6.2 any user may; before, only the process's
// own. Otherwise exact is false, and count is the size of the table that holds them.
func (p Process) OpenFileCount() (count int, exact bool, err error) {
	if info, err := os.Stat(p.Path("fd")); err == nil && info.Size() > 0 {
		return int(info.Size()), true, nil
	}
	if p.eachName("fd", func(string) bool { count++; return true }) == nil {
		return count, true, nil
	}
	status, err := p.ReadFile("status")
	if err != nil {
		return 0, false, err
	}
	_, size, _ := strings.Cut(string(status), "\nFDSize:")
	_, err = fmt.Sscan(size, &count)
	return count, false, err
}

// ErrManyFiles says that a process has more open files than the caller wanted to read.
var ErrManyFiles = errors.New("too many open files to list")

// AddSockets adds the inodes of the process's sockets to a set, from its first maxFiles files.
func (p Process) AddSockets(inodes map[uint32]bool, maxFiles int) error {
	var denied error
	err := p.eachName("fd", func(name string) bool {
		if maxFiles == 0 {
			denied = ErrManyFiles
			return false
		}
		maxFiles--
		target, err := os.Readlink(p.Path("fd/" + name))
		if errors.Is(err, os.ErrPermission) {
			denied = err
		}
		if number, ok := strings.CutPrefix(target, "socket:["); ok {
			inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 32)
			inodes[uint32(inode)] = true
		}
		return denied == nil
	})
	return errors.Join(err, denied)
}

// errNetworkUnknown is for a sandbox such as gVisor, where each task has its own files under /proc/PID/net.
var errNetworkUnknown = errors.New("this kernel does not tell network namespaces apart")

// SharesNetwork reports whether two processes are in one network namespace. It compares the inodes of their net/dev
// files, since any user may stat those, unlike ns/net.
func (p Process) SharesNetwork(other Process) (bool, error) {
	same, err := sameFile(p.Path("net/dev"), other.Path("net/dev"))
	if same || err != nil {
		return same, err
	}
	// Different inodes prove nothing if even two paths to the same task give different ones.
	stable, err := sameFile(p.Path("net/dev"), p.Path(fmt.Sprintf("task/%d/net/dev", p.PID)))
	if err == nil && !stable {
		err = errNetworkUnknown
	}
	return false, err
}

func sameFile(a, b string) (bool, error) {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return os.SameFile(infoA, infoB), errors.Join(errA, errB)
}

// PortRange is the local ports that a connect can be given. Count leaves out the reserved ones.
type PortRange struct {
	Low, High uint16
	Count     int
}

// EphemeralPorts reads the range of this network namespace.
func (fs FS) EphemeralPorts() (PortRange, error) {
	limits, err := fs.Sysctl("net/ipv4/ip_local_port_range")
	if err != nil {
		return PortRange{}, err
	}
	reserved, _ := fs.Sysctl("net/ipv4/ip_local_reserved_ports") // sandboxes lack it
	return parseEphemeralPorts(limits, reserved)
}

func parseEphemeralPorts(limits, reserved string) (PortRange, error) {
	var low, high uint16
	if _, err := fmt.Sscan(limits, &low, &high); err != nil {
		return PortRange{}, fmt.Errorf("ip_local_port_range: %w", err)
	}
	count := int(high) - int(low) + 1
	for span := range strings.SplitSeq(reserved, ",") {
		var from, to uint16
		if n, _ := fmt.Sscanf(span, "%d-%d", &from, &to); n > 0 {
			count -= max(int(min(max(from, to), high))-int(max(from, low))+1, 0)
		}
	}
	return PortRange{Low: low, High: high, Count: max(count, 0)}, nil
}

func (p Process) eachName(folder string, visit func(string) bool) error {
	dir, err := os.Open(p.Path(folder))
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(namesPerRead)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		for _, name := range names {
			if !visit(name) {
				return nil
			}
		}
	}
}
