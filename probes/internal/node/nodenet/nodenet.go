// Package nodenet tells a node's network namespace from a pod's, with no capability. Being the kernel's initial
// namespace is not enough: kind's nodes are containers, and a pod in a virtual machine has an initial namespace of its
// own.
package nodenet

import (
	"bufio"
	"io"
	"os"
	"slices"
	"strings"

	"podtriage/probes/internal/kernel/procfs"
)

// maxListBytes bounds the scan of a list of sockets or routes, which is never held whole.
const maxListBytes = 64 << 20

// Signs are the clues to whether the caller's network namespace is a node's.
type Signs struct {
	// Kubelet says that a kubelet listens here.
	Kubelet bool
	// Forwarding alone means little: a pod inherits the setting from its node.
	Forwarding bool
	// Forwarded says that packets have really been routed for others.
	Forwarded bool
	// Links counts the interfaces that have an IPv4 route.
	Links int
	// First says that this is the namespace that the kernel started with.
	First bool
}

// Read collects the signs. A missing file counts as no sign.
func Read(proc procfs.FS) Signs {
	self := proc.Self()
	forward4, _ := proc.Sysctl("net/ipv4/ip_forward")
	forward6, _ := proc.Sysctl("net/ipv6/conf/all/forwarding")
	_, noBacklog := proc.Sysctl("net/core/netdev_max_backlog") // a setting that only the first namespace has
	return Signs{
		Kubelet:    scan(self.Path("net/unix"), hasKubelet),
		Forwarding: forward4 == "1" || forward6 == "1",
		Forwarded:  scan(self.Path("net/snmp"), forwarded4) || scan(self.Path("net/snmp6"), forwarded6),
		Links:      scan(self.Path("net/route"), countLinks),
		First:      noBacklog == nil,
	}
}

// Routes reports whether the namespace routes for others. A pod may have two networks and inherit ip_forward, so in a
// pod only forwarded packets count.
func (s Signs) Routes(inPod bool) bool {
	return s.Forwarding && (s.Forwarded || (!inPod && s.Links > 1))
}

func scan[T any](path string, parse func(*bufio.Scanner) T) (result T) {
	file, err := os.Open(path)
	if err != nil {
		return result
	}
	defer file.Close()
	return parse(bufio.NewScanner(io.LimitReader(file, maxListBytes)))
}

// hasKubelet looks for the kubelet's listening Unix socket. A device plugin's pod lists the same path, but not as listening.
func hasKubelet(sockets *bufio.Scanner) bool {
	const listening = " 00010000 "
	for sockets.Scan() {
		if line := sockets.Text(); strings.HasSuffix(line, "/device-plugins/kubelet.sock") && strings.Contains(line, listening) {
			return true
		}
	}
	return false
}

// forwarded4 reads /proc/net/snmp, which opens with a row of names and a row of values.
func forwarded4(snmp *bufio.Scanner) bool {
	snmp.Scan()
	at := slices.Index(strings.Fields(snmp.Text()), "ForwDatagrams")
	snmp.Scan()
	values := strings.Fields(snmp.Text())
	return at >= 0 && at < len(values) && values[at] != "0"
}

func forwarded6(snmp *bufio.Scanner) bool {
	for snmp.Scan() {
		if words := strings.Fields(snmp.Text()); len(words) == 2 && words[0] == "Ip6OutForwDatagrams" {
			return words[1] != "0"
		}
	}
	return false
}

func countLinks(routes *bufio.Scanner) int {
	links := map[string]bool{}
	routes.Scan() // the header
	for routes.Scan() {
		if name, _, _ := strings.Cut(routes.Text(), "\t"); name != "lo" && name != "*" {
			links[name] = true
		}
	}
	return len(links)
}
