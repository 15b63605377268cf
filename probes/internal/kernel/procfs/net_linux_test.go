package procfs

import (
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"testing"
)

func TestUnixListenerShowsItsQueue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b")
	listener, err := net.Listen("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for range 3 {
		client, err := net.Dial("unix", path)
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
	}
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()

	listeners, err := Default.Self().UnixListeners()
	i := slices.IndexFunc(listeners, func(l UnixListener) bool { return l.Path == path })
	if err != nil || i < 0 || listeners[i].Queued != 2 || len(listeners[i].Accepted) != 1 {
		t.Errorf("want 2 queued and 1 accepted at %s, got %+v, %v", path, listeners, err)
	}
}

func TestUDPSocketShowsItsPeer(t *testing.T) {
	peer := netip.MustParseAddrPort("127.1.2.3:5353")
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(peer)) // this sends nothing
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	sockets, err := Default.Self().UDPSockets()
	if err != nil || !slices.ContainsFunc(sockets, func(s UDPSocket) bool { return s.Remote == peer && s.Inode != 0 }) {
		t.Errorf("no socket to %s among %+v, %v", peer, sockets, err)
	}
}
