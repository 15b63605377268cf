package sockdiag

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"testing"

	"golang.org/x/sys/unix"
)

func find(t *testing.T, states State, local netip.AddrPort) (found Socket) {
	t.Helper()
	err := new(Lister).Each(t.Context(), states, func(s Socket) {
		if s.Local == local {
			found = s
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestListsAListenerAndItsClient(t *testing.T) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	raw, _ := listener.(*net.TCPListener).SyscallConn()
	var stat unix.Stat_t
	if e := raw.Control(func(fd uintptr) { err = errors.Join(unix.Listen(int(fd), 3), unix.Fstat(int(fd), &stat)) }); e != nil || err != nil {
		t.Fatal(e, err)
	}
	client, err := net.Dial("tcp4", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	server := netip.MustParseAddrPort(listener.Addr().String())
	if got := find(t, Listen, server); got.Backlog != 3 || got.Inode != uint32(stat.Ino) || got.UID != stat.Uid {
		t.Errorf("listener = %+v, want backlog 3, inode %d and UID %d", got, stat.Ino, stat.Uid)
	}
	local := netip.MustParseAddrPort(client.LocalAddr().String())
	if got := find(t, Established, local); got.Remote != server || got.Cookie == 0 {
		t.Errorf("client = %+v, want it connected to %v", got, server)
	}
}

func FuzzParseSocket(f *testing.F) {
	listener := make([]byte, messageBytes+40)
	listener[0], listener[1] = unix.AF_INET, unix.BPF_TCP_LISTEN
	binary.NativeEndian.PutUint16(listener[messageBytes:], 40)
	binary.NativeEndian.PutUint16(listener[messageBytes+2:], attrMemInfo)
	f.Add(listener)
	f.Fuzz(func(t *testing.T, reply []byte) {
		if len(reply) < messageBytes {
			return // package netlink refuses it
		}
		if s := parseSocket(reply); !s.Local.IsValid() || s.State != Listen && s.Drops != 0 {
			t.Errorf("got %+v", s)
		}
	})
}

func BenchmarkWalk(b *testing.B) {
	var l Lister
	for b.Loop() {
		if err := l.Each(b.Context(), SynSent, func(Socket) {}); err != nil {
			b.Fatal(err)
		}
	}
}
