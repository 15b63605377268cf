package bench

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"podtriage/test/testlab"
)

const (
	// peersVariable lists the paths of other connect testers, as PATH does.
	peersVariable = "PODTRIAGE_BENCH_PEERS"
	peerRun       = 3 * time.Second
	host, port    = "127.0.0.1", "8000"
)

// flatOut gives the arguments that make a program connect as fast as it can, and do nothing else.
func flatOut(b *testing.B, name string) []string {
	address := net.JoinHostPort(host, port)
	switch {
	case name == "podtriage":
		return []string{"connect", "-o", "json", "--rate", "0", "-c", "10000000", address}
	case strings.HasPrefix(name, "snat-race-conn-test"):
		return []string{"client", "--remote-addr", address, "--dial-interval-us", "1"}
	case strings.HasPrefix(name, "tcpprobe"):
		return []string{"--prom-disabled", "--quiet", "--interval", "1ns", address}
	case strings.HasPrefix(name, "tcping"):
		return []string{"-i", "0.002", "--show-failures-only", host, port} // its shortest interval
	}
	b.Fatalf("%s is none of snat-race-conn-test, tcpprobe and tcping", name)
	return nil
}

// BenchmarkPeers runs each program on the loopback of a fresh namespace, whose firewall counts the connects.
func BenchmarkPeers(b *testing.B) {
	for _, path := range slices.Concat([]string{testlab.Podtriage(b)}, filepath.SplitList(os.Getenv(peersVariable))) {
		name := filepath.Base(path)
		b.Run(name, func(b *testing.B) {
			var connects float64
			var total testlab.Usage
			for b.Loop() {
				ns := testlab.NewNamespace(b)
				ns.Accept(b, ":"+port)
				ns.Filter(b, "input", `tcp flags == syn counter comment "syn"`)
				// With --foreground, timeout sends one signal, and to the program alone.
				limit := []string{"--foreground", "--signal", "INT", "--kill-after", "5", strconv.Itoa(int(peerRun.Seconds())), path}
				result, usage := testlab.Measure(b, testlab.Command{Net: ns, Program: "timeout", Args: append(limit, flatOut(b, name)...)})
				sent := ns.Counter(b, "syn")
				if sent == 0 {
					b.Fatalf("%s sent nothing: %+v", name, result)
				}
				connects, total.CPU, total.Wall = connects+float64(sent), total.CPU+usage.CPU, total.Wall+usage.Wall
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(connects/total.Wall.Seconds(), "connects/s")
			b.ReportMetric(float64(total.CPU.Microseconds())/connects, "cpu-µs/connect")
		})
	}
}
