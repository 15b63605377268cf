package netfilter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/netlink"
	"podtriage/probes/internal/kernel/procfs"
)

// From linux/netfilter/nfnetlink_conntrack.h.
const (
	getStatsPerCPU    = 4
	statsInsertFailed = 9
	statsDrop         = 10
	statsEarlyDrop    = 11
)

// ErrNoConntrack says that the kernel tracks no connections.
var ErrNoConntrack = errors.New("the kernel has no connection tracking loaded")

// Counters are sums over the CPUs. Like the kernel's own they wrap at 32 bits,
// so the difference of two readings is right across a wrap.
type Counters struct {
	InsertFailed, Drop, EarlyDrop uint32
}

// Since gives the change from an earlier reading.
func (c Counters) Since(earlier Counters) Counters {
	return Counters{c.InsertFailed - earlier.InsertFailed, c.Drop - earlier.Drop, c.EarlyDrop - earlier.EarlyDrop}
}

// ReadTable gives the tracked connections and their limit.
func ReadTable(proc procfs.FS) (entries, limit int, err error) {
	read := func(name string) (int, error) {
		text, err := proc.Sysctl("net/netfilter/" + name)
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(text)
	}
	entries, err = read("nf_conntrack_count")
	if err == nil {
		limit, err = read("nf_conntrack_max")
	}
	if _, others := proc.Sysctl("net/ipv4/ip_forward"); others == nil && errors.Is(err, fs.ErrNotExist) {
		err = ErrNoConntrack
	}
	return entries, limit, err
}

// ReadCounters reads conntrack's failure counters from /proc/net/stat/nf_conntrack. On a kernel without that file it
// uses netlink, which needs NET_ADMIN. Call it only after ReadTable has succeeded, or the netlink request would load
// the conntrack module.
func ReadCounters(ctx context.Context, proc procfs.FS) (Counters, error) {
	if text, err := proc.Self().ReadFile("net/stat/nf_conntrack"); err == nil {
		if counters, err := parseCounters(string(text)); err == nil {
			return counters, nil
		}
	}
	var sum Counters
	err := dump(ctx, unix.NFNL_SUBSYS_CTNETLINK, getStatsPerCPU, func(_ byte, cpu netlink.Attributes) {
		sum.InsertFailed += uint32(cpu.Get(statsInsertFailed).BigEndian())
		sum.Drop += uint32(cpu.Get(statsDrop).BigEndian())
		sum.EarlyDrop += uint32(cpu.Get(statsEarlyDrop).BigEndian())
	})
	if err != nil {
		return Counters{}, fmt.Errorf("/proc/net/stat/nf_conntrack cannot be read, and netlink says: %w", err)
	}
	return sum, nil
}

// parseCounters finds the columns by the header line, since they differ between kernels.
func parseCounters(text string) (Counters, error) {
	header, rows, _ := strings.Cut(text, "\n")
	columns := strings.Fields(header)
	if strings.TrimSpace(rows) == "" {
		return Counters{}, errMalformed
	}
	var sum Counters
	for row := range strings.Lines(rows) {
		values := strings.Fields(row)
		for name, total := range map[string]*uint32{"insert_failed": &sum.InsertFailed, "drop": &sum.Drop, "early_drop": &sum.EarlyDrop} {
			at := slices.Index(columns, name)
			if at < 0 || len(values) != len(columns) {
				return Counters{}, errMalformed
			}
			n, err := strconv.ParseUint(values[at], 16, 32)
			if err != nil {
				return Counters{}, errMalformed
			}
			*total += uint32(n)
		}
	}
	return sum, nil
}
