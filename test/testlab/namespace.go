//go:build linux

package testlab

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A Namespace is one host's network stack.
type Namespace struct {
	file       *os.File
	table      string // the nftables table that Filter fills
	resolvConf string
}

// NewNamespace returns a host that has loopback alone.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	needIsolation(t)
	ns := &Namespace{table: "lab"}
	must(t, awaitSpareThread(func() (err error) {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		if ns.file, err = os.Open("/proc/thread-self/ns/net"); err != nil {
			return err
		}
		return raiseLoopback()
	}))
	t.Cleanup(func() { ns.file.Close() })
	return ns
}

// Path names the namespace to a tool, as in "ip link set eth1 netns PATH".
func (ns *Namespace) Path() string {
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), ns.file.Fd())
}

func (ns *Namespace) enter() error {
	return os.NewSyscallError("setns", unix.Setns(int(ns.file.Fd()), unix.CLONE_NEWNET))
}

// Do runs f on a thread in the namespace. Sockets that f opens stay there and
// can be used from anywhere. Goroutines that f starts are not in the namespace.
func (ns *Namespace) Do(t testing.TB, f func() error) {
	t.Helper()
	must(t, awaitSpareThread(func() error {
		if err := ns.enter(); err != nil {
			return err
		}
		return f()
	}))
}

// Exec runs a tool such as ip or conntrack, with capabilities, and returns its standard output.
func (ns *Namespace) Exec(t testing.TB, tool string, args ...string) string {
	t.Helper()
	out, err := ns.feed(t, "", tool, args...)
	must(t, err)
	return out
}

func (ns *Namespace) feed(t testing.TB, stdin, tool string, args ...string) (string, error) {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.Command(NeedTool(t, tool), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	var err error
	ns.Do(t, func() error {
		if failure := cmd.Run(); failure != nil {
			err = fmt.Errorf("%s: %w\n%s", cmd, failure, &stderr)
		}
		return nil
	})
	return stdout.String(), err
}

// Sysctl sets a setting of this namespace, such as "net.ipv4.tcp_syn_linear_timeouts".
// A kernel that lacks the setting skips the test.
func (ns *Namespace) Sysctl(t testing.TB, key, value string) {
	t.Helper()
	if !strings.HasPrefix(key, "net.") {
		t.Fatalf("%s would change the whole machine", key)
	}
	path, found := "/proc/sys/"+strings.ReplaceAll(key, ".", "/"), false
	ns.Do(t, func() error {
		if found = exists(path); !found {
			return nil
		}
		return os.WriteFile(path, []byte(value), 0o600)
	})
	Need(t, found, "this kernel has no %s in a network namespace", key)
}

// SetResolvConf gives the content of /etc/resolv.conf to later commands in this namespace.
func (ns *Namespace) SetResolvConf(content string) { ns.resolvConf = content }

// Listen opens a TCP listener. An address such as ":8000" serves both families.
func (ns *Namespace) Listen(t testing.TB, address string) net.Listener {
	t.Helper()
	var listener net.Listener
	ns.Do(t, func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	})
	t.Cleanup(func() { listener.Close() })
	return listener
}

// Dial connects from the namespace to an IP address and port. It suits an http.Transport.
func (ns *Namespace) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	var conn net.Conn
	err := awaitSpareThread(func() (err error) {
		if err := ns.enter(); err != nil {
			return err
		}
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Accept is a healthy TCP server: it accepts each connection and closes it.
func (ns *Namespace) Accept(t testing.TB, address string) {
	t.Helper()
	listener := ns.Listen(t, address)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			conn.Close()
		}
	}()
}

// ListenPacket opens a UDP socket.
func (ns *Namespace) ListenPacket(t testing.TB, address string) net.PacketConn {
	t.Helper()
	var conn net.PacketConn
	ns.Do(t, func() (err error) {
		conn, err = net.ListenPacket("udp", address)
		return err
	})
	t.Cleanup(func() { conn.Close() })
	return conn
}
