//go:build linux

package testlab

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func shell(script string) Command {
	return Command{Program: "sh", Args: []string{"-c", script}, Env: []string{Path}}
}

func wantOutput(t *testing.T, c Command, want string) {
	t.Helper()
	res := Run(t, c)
	res.WantExit(t, 0)
	if got := strings.Join(strings.Fields(res.Stdout), " "); got != want {
		t.Errorf("%s %q printed %q, want %q", c.Program, c.Args, got, want)
	}
}

func TestRunGivesOutputAndExitCode(t *testing.T) {
	c := shell("cat; echo trouble >&2; exit 3")
	c.Stdin = "input"
	if got, want := Run(t, c), (Result{"input", "trouble\n", 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	wantOutput(t, Command{Program: "env"}, "")
	wantOutput(t, Command{Program: "env", Env: []string{"A=1"}}, "A=1")

	sleeper := Start(t, Command{Program: "sleep", Args: []string{"600"}})
	sleeper.Signal(t, syscall.SIGTERM)
	sleeper.Wait(t).WantExit(t, 143)
}

func TestCommandsKeepOnlyTheNamedCapabilities(t *testing.T) {
	if !Isolate(t) {
		return
	}
	c := Command{Program: "grep", Args: []string{"CapPrm", "/proc/self/status"}, Net: NewNamespace(t)}
	wantOutput(t, c, "CapPrm: 0000000000000000")
	c.Capabilities = []int{unix.CAP_NET_ADMIN}
	wantOutput(t, c, "CapPrm: 0000000000001000")
}

func TestNetworkCarriesAndCountsBothFamilies(t *testing.T) {
	if !Isolate(t) {
		return
	}
	lab := NewNetwork(t)
	lab.Server.Accept(t, ":8000")
	lab.Router.Filter(t, "forward", `tcp flags == syn counter comment "syn"`)
	lab.Server.Nft(t, "add table inet lab\nadd counter inet lab six")
	lab.Server.Filter(t, "input", `meta nfproto ipv6 tcp flags == syn counter name "six"`)
	for _, ip := range []string{ServerIP, ServerIP, ServerIP6} {
		lab.Client.Do(t, func() error {
			conn, err := net.Dial("tcp", net.JoinHostPort(ip, "8000"))
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	if all, six := lab.Router.Counter(t, "syn"), lab.Server.Counter(t, "six"); all != 3 || six != 1 {
		t.Errorf("counted %d SYNs, %d of them IPv6; want 3 and 1", all, six)
	}
}

func TestSettingsStayInTheirNamespace(t *testing.T) {
	if !Isolate(t) {
		return
	}
	changed, other := NewNamespace(t), NewNamespace(t)
	changed.Sysctl(t, "net.ipv4.ip_default_ttl", "7")
	changed.SetResolvConf("nameserver 127.0.0.9\n")
	c := Command{Program: "cat", Args: []string{"/proc/sys/net/ipv4/ip_default_ttl", resolvConfPath}, Net: changed}
	wantOutput(t, c, "7 nameserver 127.0.0.9")
	c.Net = other
	wantOutput(t, c, "64 nameserver 127.0.0.1")
}

func TestPodIsEnteredFromOutside(t *testing.T) {
	if !Isolate(t) {
		return
	}
	pod := NewPod(t, Command{Program: "sleep", Args: []string{"600"}, Env: []string{"ROLE=app"}})
	c := shell(`echo $PPID; cat /proc/1/comm; tr '\0' ' ' </proc/1/environ; ls doc.go`)
	c.Pod = pod
	wantOutput(t, c, "0 sleep ROLE=app doc.go")
}

// The harness is only worth trusting if a failure or a skip in the child reaches go test.
func TestIsolateHandsOnTheOutcome(t *testing.T) {
	const variable = "TESTLAB_OUTCOME"
	outcome := os.Getenv(variable)
	if !Isolate(t) {
		if outcome == "" {
			checkOutcomes(t, variable)
		}
		return
	}
	Need(t, outcome != "lack", "needs a unicorn")
	if outcome == "fail" {
		t.Error("planted failure")
	}
}

func checkOutcomes(t *testing.T, variable string) {
	t.Helper()
	for _, tc := range []struct{ outcome, strict, verdict, reason string }{
		{"fail", "", "FAIL", "planted failure"},
		{"lack", "", "SKIP", "needs a unicorn"},
		{"lack", "1", "FAIL", "needs a unicorn"},
	} {
		test := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		test.Env = append(os.Environ(), variable+"="+tc.outcome, strictVariable+"="+tc.strict)
		out, _ := test.CombinedOutput()
		if !strings.Contains(string(out), "\n--- "+tc.verdict) || !strings.Contains(string(out), tc.reason) {
			t.Errorf("%+v gave:\n%s", tc, out)
		}
	}
}
