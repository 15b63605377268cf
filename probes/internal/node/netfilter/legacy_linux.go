package netfilter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/procfs"
)

// The layout of linux/netfilter_ipv4/ip_tables.h and its IPv6 twin, on 64-bit machines.
const (
	getInfo, getEntries = 64, 65
	tableNameBytes      = 32
	infoBytes           = 84
	infoHooksAt         = 32 // a bit for each hook that the table has
	infoHookEntriesAt   = 36
	infoSizeAt          = 80
	entriesAt           = 40
	extensionBytes      = 32 // size, name and revision of a match or a target
)

// maxLegacyBytes bounds a table, which the kernel can only hand over whole. It holds about 100,000 of kube-proxy's rules.
const maxLegacyBytes = 64 << 20

type legacyFamily struct {
	namesFile      string
	domain, level  int
	proto          byte
	targetOffsetAt int
	entryBytes     int
}

var legacyFamilies = [...]legacyFamily{
	{"ip_tables_names", unix.AF_INET, unix.SOL_IP, unix.NFPROTO_IPV4, 88, 112},
	{"ip6_tables_names", unix.AF_INET6, unix.SOL_IPV6, unix.NFPROTO_IPV6, 140, 168},
}

var hookNames = [...]string{"PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING"}

// EachLegacyRule visits the source NAT rules of iptables-legacy, which nftables
// cannot see. It needs root and NET_ADMIN, and returns an error for each table left unread.
func EachLegacyRule(proc procfs.FS, visit func(Rule)) []error {
	var unread []error
	for _, family := range legacyFamilies {
		// Asking for a table creates it, so ask only for one that is listed.
		names, err := proc.Self().ReadFile("net/" + family.namesFile)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil && slices.Contains(strings.Fields(string(names)), "nat") {
			err = family.read(visit)
		}
		if err != nil {
			unread = append(unread, fmt.Errorf("the legacy %s nat table: %w", familyName(family.proto), err))
		}
	}
	return unread
}

func (f legacyFamily) read(visit func(Rule)) error {
	fd, err := unix.Socket(f.domain, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	// EAGAIN says that the table was replaced between the two calls.
	for range tries {
		err = f.readOnce(fd, visit)
		if !errors.Is(err, unix.EAGAIN) {
			break
		}
	}
	return err
}

func (f legacyFamily) readOnce(fd int, visit func(Rule)) error {
	info := make([]byte, infoBytes)
	copy(info, "nat")
	if err := getsockopt(fd, f.level, getInfo, info); err != nil {
		return err
	}
	size := binary.NativeEndian.Uint32(info[infoSizeAt:])
	if size > maxLegacyBytes {
		return fmt.Errorf("it is larger than %d MiB", maxLegacyBytes>>20)
	}
	table := make([]byte, entriesAt+size)
	copy(table, "nat")
	binary.NativeEndian.PutUint32(table[tableNameBytes:], size)
	if err := getsockopt(fd, f.level, getEntries, table); err != nil {
		return err
	}
	builtIn := map[int]string{}
	for hook, name := range hookNames {
		if binary.NativeEndian.Uint32(info[infoHooksAt:])&(1<<hook) != 0 {
			builtIn[int(binary.NativeEndian.Uint32(info[infoHookEntriesAt+4*hook:]))] = name
		}
	}
	return f.parse(table[entriesAt:], builtIn, visit)
}

func getsockopt(fd, level, option int, buffer []byte) error {
	size := uint32(len(buffer))
	_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), uintptr(level), uintptr(option),
		uintptr(unsafe.Pointer(&buffer[0])), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// parse walks a table's entries. builtIn names the chains that start at given
// offsets; a user's chain starts with an ERROR target that holds its name.
func (f legacyFamily) parse(table []byte, builtIn map[int]string, visit func(Rule)) error {
	var chain string
	for at := 0; at < len(table); {
		entry := table[at:]
		if len(entry) < f.entryBytes {
			return errMalformed
		}
		targetAt := int(binary.NativeEndian.Uint16(entry[f.targetOffsetAt:]))
		size := int(binary.NativeEndian.Uint16(entry[f.targetOffsetAt+2:]))
		if targetAt < f.entryBytes || targetAt+extensionBytes > size || size > len(entry) {
			return errMalformed
		}
		if name, starts := builtIn[at]; starts {
			chain = name
		}
		name, revision, data := extension(entry[targetAt:size])
		rule := Rule{Backend: IptablesLegacy, Family: familyName(f.proto), Table: "nat", Chain: chain}
		if name == "ERROR" {
			chain = unix.ByteSliceToString(data)
		} else if rule.setTarget(f.proto, name, revision, data) {
			rule.Comment = matchComment(entry[f.entryBytes:targetAt])
			visit(rule)
		}
		at += size
	}
	return nil
}

func extension(b []byte) (name string, revision byte, data []byte) {
	return unix.ByteSliceToString(b[2 : extensionBytes-1]), b[extensionBytes-1], b[extensionBytes:]
}

func matchComment(matches []byte) string {
	for len(matches) >= extensionBytes {
		size := int(binary.NativeEndian.Uint16(matches))
		if size < extensionBytes || size > len(matches) {
			break
		}
		if name, _, data := extension(matches[:size]); name == "comment" {
			return unix.ByteSliceToString(data)
		}
		matches = matches[size:]
	}
	return ""
}
