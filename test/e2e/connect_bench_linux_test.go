package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// BenchmarkConnectMemory runs the real binary on loopback. The target is the
// same peak memory for a million connects as for 10,000, with exact counts.
func BenchmarkConnectMemory(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	target := listener.Addr().String()
	peakMiB := func(connects int) float64 {
		cmd := exec.Command(testlab.Podtriage(b), "connect", target, "-c", strconv.Itoa(connects), "--rate", "0", "-o", "json")
		cmd.Env = []string{}
		out, peakKiB := connectOutputAndPeak(b, cmd)
		verdict.Parse(b, out).WantFigure(b, "connect.syn-loss", target, "connected", connects)
		return peakKiB / 1024
	}
	var few, many float64
	for b.Loop() {
		few, many = peakMiB(10_000), peakMiB(1_000_000)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(few, "MiB-at-10k")
	b.ReportMetric(many, "MiB-at-1M")
	b.ReportMetric(many/few, "1M/10k")
}

// connectOutputAndPeak reads the peak while a small pipe holds the command at
// its report. A child's ru_maxrss would not do: it starts from its parent's.
func connectOutputAndPeak(b *testing.B, cmd *exec.Cmd) (output string, peakKiB float64) {
	must := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	pipe, err := cmd.StdoutPipe()
	must(nil, err)
	must(unix.FcntlInt(pipe.(*os.File).Fd(), unix.F_SETPIPE_SZ, os.Getpagesize()))
	must(nil, cmd.Start())
	report := bufio.NewReader(pipe)
	must(report.Peek(1))
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	must(nil, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	must(fmt.Sscan(peak, &peakKiB))
	all, err := io.ReadAll(report)
	must(nil, err)
	must(nil, cmd.Wait())
	return string(all), peakKiB
}
