package sockdiag

import (
	"bufio"
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"podtriage/probes/internal/kernel/procfs"
)

// tableTick is the unit of the timers in /proc/net/tcp.
const tableTick = 10 * time.Millisecond

var cookieSeed = maphash.MakeSeed()

// eachInTables reads /proc/net/tcp, which a policy that forbids sock_diag still allows.
func eachInTables(ctx context.Context, states State, visit func(Socket)) error {
	err := eachInTable(ctx, "net/tcp", states, visit)
	if err != nil {
		return err
	}
	err = eachInTable(ctx, "net/tcp6", states, visit)
	if errors.Is(err, fs.ErrNotExist) { // IPv6 is off
		return nil
	}
	return err
}

func eachInTable(ctx context.Context, name string, states State, visit func(Socket)) error {
	table, err := os.Open(procfs.Default.Self().Path(name))
	if err != nil {
		return err
	}
	defer table.Close()
	rows := bufio.NewScanner(table)
	for ctx.Err() == nil && rows.Scan() {
		socket, ok := parseRow(rows.Text())
		if ok && socket.State&states != 0 {
			visit(socket)
		}
	}
	return errors.Join(ctx.Err(), rows.Err())
}

// parseRow reads a row of /proc/net/tcp. It returns false for the header.
func parseRow(row string) (Socket, bool) {
	const local, remote, state, queues, timer, retransmits, uid, inode = 1, 2, 3, 4, 5, 6, 7, 9
	fields := strings.Fields(row)
	if len(fields) <= inode {
		return Socket{}, false
	}
	_, received, _ := strings.Cut(fields[queues], ":")
	_, ticks, _ := strings.Cut(fields[timer], ":")
	s := Socket{
		State:       1 << number(fields[state], 16),
		Local:       procfs.ParseHexAddress(fields[local]),
		Remote:      procfs.ParseHexAddress(fields[remote]),
		Inode:       number(fields[inode], 10),
		UID:         number(fields[uid], 10),
		Retransmits: int(number(fields[retransmits], 16)),
		Expires:     time.Duration(number(ticks, 16)) * tableTick,
		Coarse:      true,
	}
	// The table has no cookies, so hash the addresses. The inode would not do, as a connection gets one only when accepted.
	s.Cookie = maphash.Comparable(cookieSeed, [2]netip.AddrPort{s.Local, s.Remote})
	if s.State == Listen {
		s.Queued = int(number(received, 16))
	} else {
		s.Unread = int(number(received, 16))
	}
	return s, s.Local.IsValid()
}

func number(text string, base int) uint32 {
	n, _ := strconv.ParseUint(text, base, 32) // 0 stands for not known
	return uint32(n)
}
