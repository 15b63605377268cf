package procfs

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/netip"
	"strconv"
	"strings"
)

// TCPCounters is what a network namespace has counted since it was made.
type TCPCounters struct {
	ActiveOpens, PassiveOpens int64
	// AttemptFails also counts the handshakes that a client reset, which EmbryonicResets counts alone.
	AttemptFails, EmbryonicResets int64
	// DataSent counts segments with new data or a FIN. Retransmits includes SYNRetransmits, and the Needless ones that
	// the peer reported as duplicates.
	DataSent, Retransmits, SYNRetransmits, Needless int64
	// ListenOverflows is how often a full accept queue turned a packet away.
	ListenOverflows int64
}

// TCPCounters reads the counters of the process's network namespace.
func (p Process) TCPCounters() (TCPCounters, error) {
	snmp, snmpErr := p.ReadFile("net/snmp")
	netstat, netstatErr := p.ReadFile("net/netstat")
	if err := errors.Join(snmpErr, netstatErr); err != nil {
		return TCPCounters{}, err
	}
	return parseTCPCounters(string(snmp), string(netstat))
}

func parseTCPCounters(snmp, netstat string) (TCPCounters, error) {
	var c TCPCounters
	readCounters(snmp, "Tcp:", map[string]*int64{
		"ActiveOpens": &c.ActiveOpens, "PassiveOpens": &c.PassiveOpens,
		"AttemptFails": &c.AttemptFails, "RetransSegs": &c.Retransmits,
	})
	found := readCounters(netstat, "TcpExt:", map[string]*int64{
		"ListenOverflows": &c.ListenOverflows, "EmbryonicRsts": &c.EmbryonicResets, "TCPOrigDataSent": &c.DataSent,
		"TCPSynRetrans": &c.SYNRetransmits, "TCPDSACKRecv": &c.Needless,
	})
	if found == 0 {
		return c, errors.New("no TCP counters")
	}
	return c, nil
}

// readCounters reads a section: a line of names, and then a line of values, that both start with prefix.
func readCounters(text, prefix string, wanted map[string]*int64) (found int) {
	var names []string
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, prefix) {
			continue
		}
		values := strings.Fields(line)
		if len(names) != len(values) {
			names = values
			continue
		}
		for i, name := range names {
			if counter := wanted[name]; counter != nil {
				*counter, _ = strconv.ParseInt(values[i], 10, 64)
				found++
			}
		}
	}
	return found
}

// UDPSocket is a UDP socket. Its Remote has port 0 unless it is connected.
type UDPSocket struct {
	Local, Remote netip.AddrPort
	UID, Inode    uint32
}

// UDPSockets lists the UDP sockets of the process's network namespace. Unlike sock_diag
// for UDP, these files need no kernel module.
func (p Process) UDPSockets() ([]UDPSocket, error) {
	var sockets []UDPSocket
	for _, name := range []string{"net/udp", "net/udp6"} {
		data, err := p.ReadFile(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // IPv6 may be off
			return nil, err
		}
		sockets = append(sockets, parseUDPSockets(string(data))...)
	}
	return sockets, nil
}

func parseUDPSockets(table string) []UDPSocket {
	const localField, remoteField, uidField, inodeField = 1, 2, 7, 9
	var sockets []UDPSocket
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= inodeField {
			continue
		}
		remote := ParseHexAddress(fields[remoteField])
		if remote.IsValid() {
			sockets = append(sockets, UDPSocket{
				Local: ParseHexAddress(fields[localField]), Remote: remote,
				UID: parseUint32(fields[uidField]), Inode: parseUint32(fields[inodeField]),
			})
		}
	}
	return sockets
}

// ParseHexAddress reads an address as /proc/net/tcp prints it: 0100007F:0035 is 127.0.0.1:53. Each 4 bytes are in the
// machine's byte order.
func ParseHexAddress(text string) netip.AddrPort {
	addressText, portText, _ := strings.Cut(text, ":")
	raw, addressErr := hex.DecodeString(addressText)
	port, portErr := strconv.ParseUint(portText, 16, 16)
	if addressErr != nil || portErr != nil || len(raw) != 4 && len(raw) != 16 {
		return netip.AddrPort{}
	}
	for at := 0; at < len(raw); at += 4 {
		binary.NativeEndian.PutUint32(raw[at:], binary.BigEndian.Uint32(raw[at:]))
	}
	address, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(address.Unmap(), uint16(port))
}

// UnixListener is a listening Unix socket, with the connections to it.
type UnixListener struct {
	Path     string
	Inode    uint32
	Queued   int      // not accepted yet
	Accepted []uint32 // by inode
}

// UnixListeners lists the Unix listeners of the process's network namespace.
func (p Process) UnixListeners() ([]UnixListener, error) {
	data, err := p.ReadFile("net/unix")
	return parseUnixListeners(string(data)), err
}

// parseUnixListeners reads /proc/net/unix. The server's end of a connection has its listener's path, which links the two.
func parseUnixListeners(table string) []UnixListener {
	const flagsField, inodeField, pathField = 3, 6, 7
	const accepting = "00010000"
	var listeners []UnixListener
	ends := map[string][]uint32{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= pathField {
			continue
		}
		path := strings.Join(fields[pathField:], " ")
		inode := parseUint32(fields[inodeField])
		if fields[flagsField] == accepting {
			listeners = append(listeners, UnixListener{Path: path, Inode: inode})
		} else {
			ends[path] = append(ends[path], inode)
		}
	}
	for i := range listeners {
		listener := &listeners[i]
		for _, inode := range ends[listener.Path] {
			if inode == 0 { // a connection gets one when it is accepted
				listener.Queued++
			} else {
				listener.Accepted = append(listener.Accepted, inode)
			}
		}
	}
	return listeners
}

func parseUint32(text string) uint32 {
	n, _ := strconv.ParseUint(text, 10, 32) // 0 stands for none
	return uint32(n)
}
