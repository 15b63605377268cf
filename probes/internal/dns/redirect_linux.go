package dns

import (
	"encoding/binary"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// loopbackIndex is that of lo in every network namespace.
const loopbackIndex = 1

// writeTraced sends a packet, and reports whether it went out on loopback, which means that it was redirected to a DNS
// proxy in the pod. The reply cannot show that, since it has the real server's address. A transmit timestamp names the
// device, and needs no capability.
func writeTraced(conn net.Conn, packet []byte) (stayedHere bool, err error) {
	udp, ok := conn.(*net.UDPConn)
	if !ok {
		_, err = conn.Write(packet)
		return false, err
	}
	raw, err := udp.SyscallConn()
	if err != nil {
		return false, err
	}
	setOption(raw, unix.IPPROTO_IP, unix.IP_PKTINFO, 1)
	setOption(raw, unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1)
	setOption(raw, unix.SOL_SOCKET, unix.SO_TIMESTAMPING, unix.SOF_TIMESTAMPING_TX_SCHED|unix.SOF_TIMESTAMPING_OPT_CMSG)
	_, err = conn.Write(packet)
	_ = raw.Control(func(fd uintptr) { stayedHere = firstDevice(int(fd)) == loopbackIndex })
	// Turn it off only after reading: the kernel names the device only while the option is set.
	setOption(raw, unix.SOL_SOCKET, unix.SO_TIMESTAMPING, 0)
	return stayedHere, err
}

// setOption ignores a failure. The query is still sent, and only the redirect goes undetected.
func setOption(raw syscall.RawConn, level, option, value int) {
	_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), level, option, value) })
}

// firstDevice returns the first network device that the packet passed. It reads every queued timestamp, one for each device.
func firstDevice(fd int) (index uint32) {
	const controlBytes = 512
	control := make([]byte, controlBytes)
	for {
		_, size, _, _, err := unix.Recvmsg(fd, make([]byte, 1), control, unix.MSG_ERRQUEUE|unix.MSG_DONTWAIT)
		if err != nil {
			return index
		}
		if index == 0 {
			index = deviceOf(control[:size])
		}
	}
}

func deviceOf(control []byte) uint32 {
	messages, _ := unix.ParseSocketControlMessage(control)
	for _, m := range messages {
		switch {
		case m.Header.Level == unix.IPPROTO_IP && m.Header.Type == unix.IP_PKTINFO:
			return binary.NativeEndian.Uint32(m.Data)
		case m.Header.Level == unix.IPPROTO_IPV6 && m.Header.Type == unix.IPV6_PKTINFO:
			return binary.NativeEndian.Uint32(m.Data[net.IPv6len:])
		}
	}
	return 0
}
