package sockdiag

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The multicast groups of linux/sock_diag.h that tell of closed TCP sockets, over IPv4 and IPv6.
var closeGroups = [...]int{1, 3}

// noticeBytes holds one notice, with room for tcp_info to grow.
const noticeBytes = 1024

// CloseNotices receives each TCP socket of the network namespace as the kernel destroys it, with its
// final Info. That needs no capability. While it listens, every close on the node costs the kernel
// a few microseconds.
type CloseNotices struct {
	fd     int
	drops  uint32
	buffer [noticeBytes]byte
}

// OpenCloseNotices gives a receiver that does not listen yet.
func OpenCloseNotices() (*CloseNotices, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, fmt.Errorf("sock_diag: %w", err)
	}
	if err := unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("sock_diag: %w", err)
	}
	return &CloseNotices{fd: fd}, nil
}

// Listen turns the notices on or off.
func (n *CloseNotices) Listen(on bool) error {
	option := unix.NETLINK_DROP_MEMBERSHIP
	if on {
		option = unix.NETLINK_ADD_MEMBERSHIP
	}
	for _, group := range closeGroups {
		if err := unix.SetsockoptInt(n.fd, unix.SOL_NETLINK, option, group); err != nil {
			return fmt.Errorf("sock_diag: %w", err)
		}
	}
	return nil
}

// Read gives at most the given number of notices, and counts those that the kernel has dropped since the last call.
// Their sockets are Closed, with no Inode or UID. One that was refused has a Remote with port 0.
func (n *CloseNotices) Read(most int) (sockets []Socket, dropped int) {
	for range most {
		size, err := unix.Read(n.fd, n.buffer[:])
		if errors.Is(err, unix.ENOBUFS) || errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			break
		}
		if size >= unix.NLMSG_HDRLEN+messageBytes {
			sockets = append(sockets, parseSocket(n.buffer[unix.NLMSG_HDRLEN:size]))
		}
	}
	before := n.drops
	n.drops = max(n.readDrops(), before)
	return sockets, int(n.drops - before)
}

// readDrops gives 0 on a kernel without SO_MEMINFO.
func (n *CloseNotices) readDrops() uint32 {
	var memory [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(memory))
	_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(n.fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&memory)), uintptr(unsafe.Pointer(&size)), 0)
	return memory[unix.SK_MEMINFO_DROPS]
}

// Close ends the notices.
func (n *CloseNotices) Close() { unix.Close(n.fd) }
