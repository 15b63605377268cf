package engine

import (
	"encoding/binary"
	"net"
	"net/netip"
	"strconv"
	"time"
	"unsafe"

	"podtriage/probes/internal/kernel/owntraffic"

	"golang.org/x/sys/unix"
)

// The calls in this file never block, so they are made raw: the wrappers in
// x/sys/unix would tell the scheduler of each one, and some of them allocate.

// A sockaddr is an address in the kernel's form, built once per target.
type sockaddr struct {
	raw    [unix.SizeofSockaddrInet6]byte
	size   uint32
	family int
}

func newSockaddr(ap netip.AddrPort) sockaddr {
	sa := sockaddr{family: unix.AF_INET, size: unix.SizeofSockaddrInet4}
	if addr := ap.Addr().Unmap(); addr.Is4() {
		copy(sa.raw[4:], addr.AsSlice())
	} else {
		sa.family, sa.size = unix.AF_INET6, unix.SizeofSockaddrInet6
		copy(sa.raw[8:], addr.AsSlice())
		binary.NativeEndian.PutUint32(sa.raw[24:], zoneIndex(addr.Zone()))
	}
	binary.NativeEndian.PutUint16(sa.raw[0:], uint16(sa.family))
	binary.BigEndian.PutUint16(sa.raw[2:], ap.Port())
	return sa
}

func zoneIndex(zone string) uint32 {
	if zone == "" {
		return 0
	}
	if link, err := net.InterfaceByName(zone); err == nil {
		return uint32(link.Index)
	}
	// An unknown zone stays 0, for which the kernel refuses the connect.
	index, _ := strconv.ParseUint(zone, 10, 32)
	return uint32(index)
}

func (sa *sockaddr) addrPort() netip.AddrPort {
	addr := netip.AddrFrom16([16]byte(sa.raw[8:24]))
	if sa.size == unix.SizeofSockaddrInet4 {
		addr = netip.AddrFrom4([4]byte(sa.raw[4:8]))
	}
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(sa.raw[2:]))
}

func openSocket(family, kind int) (int, unix.Errno) {
	fd, _, errno := unix.RawSyscall(unix.SYS_SOCKET, uintptr(family), uintptr(kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC), 0)
	return int(fd), errno
}

func closeSocket(fd int) {
	_, _, _ = unix.RawSyscall(unix.SYS_CLOSE, uintptr(fd), 0, 0)
}

// setHalfOpen holds back the handshake's last ACK and makes close send a reset:
// the server's program never sees the connection, and we keep no TIME_WAIT.
func setHalfOpen(fd int) bool {
	linger, off := unix.Linger{Onoff: 1}, int32(0)
	_, _, lingerErr := unix.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_LINGER,
		uintptr(unsafe.Pointer(&linger)), unsafe.Sizeof(linger), 0)
	_, _, ackErr := unix.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK,
		uintptr(unsafe.Pointer(&off)), unsafe.Sizeof(off), 0)
	return lingerErr == 0 && ackErr == 0
}

func startConnect(fd int, to *sockaddr) unix.Errno {
	owntraffic.Started()
	_, _, errno := unix.RawSyscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&to.raw)), uintptr(to.size))
	return errno
}

func socketError(fd int) unix.Errno {
	var pending int32
	size := uint32(unsafe.Sizeof(pending))
	_, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_ERROR,
		uintptr(unsafe.Pointer(&pending)), uintptr(unsafe.Pointer(&size)), 0)
	if errno != 0 {
		return errno
	}
	return unix.Errno(pending)
}

func localAddress(fd int) netip.AddrPort {
	sa := sockaddr{size: unix.SizeofSockaddrInet6}
	_, _, errno := unix.RawSyscall(unix.SYS_GETSOCKNAME, uintptr(fd), uintptr(unsafe.Pointer(&sa.raw)), uintptr(unsafe.Pointer(&sa.size)))
	if errno != 0 {
		return netip.AddrPort{}
	}
	return sa.addrPort()
}

func readTCPInfo(fd int) tcpInfo {
	var info unix.TCPInfo
	size := uint32(unsafe.Sizeof(info))
	_, _, errno := unix.RawSyscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.IPPROTO_TCP, unix.TCP_INFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	return tcpInfo{
		// Sandboxed runtimes answer the call but leave most fields 0.
		filled:      errno == 0 && info.Snd_mss != 0,
		retransmits: int(info.Total_retrans),
		heard:       info.Segs_in > 0,
		rtt:         time.Duration(info.Rtt) * time.Microsecond,
		// We send no data, so the time since data was last sent is the time since the handshake.
		established: time.Duration(info.Last_data_sent) * time.Millisecond,
	}
}

// briefWait covers a round trip inside a cluster, and is too short to hold other goroutines up.
const briefWait = 2 * time.Millisecond

// waitForEvents is epoll_wait, with wait rounded up to a millisecond. A brief wait is a raw system call. An ordinary
// one would set the Go runtime's sysmon thread polling every 20 µs, which would double our CPU use.
func waitForEvents(epoll int, events *[eventBatch]unix.EpollEvent, wait time.Duration) (int, error) {
	ms := int((wait + time.Millisecond - 1) / time.Millisecond)
	if wait > briefWait {
		return unix.EpollWait(epoll, events[:], ms)
	}
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll), uintptr(unsafe.Pointer(events)), eventBatch, uintptr(ms), 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// hasRoute reports whether we have a route and a source address for to.
// Connecting a UDP socket sends nothing.
func hasRoute(to *sockaddr) bool {
	fd, errno := openSocket(to.family, unix.SOCK_DGRAM)
	if errno != 0 {
		return true
	}
	defer closeSocket(fd)
	errno = startConnect(fd, to)
	// EAGAIN: UDP has run out of ports too, which says nothing of the route.
	return errno == 0 || errno == unix.EAGAIN
}
