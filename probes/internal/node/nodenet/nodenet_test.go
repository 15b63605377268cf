package nodenet

import (
	"bufio"
	"strings"
	"testing"
)

const (
	kubeletListener = "0000000000000000: 00000002 00000000 00010000 0001 01 31337 /var/lib/kubelet/device-plugins/kubelet.sock\n"
	kubeletPeer     = "0000000000000000: 00000003 00000000 00000000 0001 03 31338 /var/lib/kubelet/device-plugins/kubelet.sock\n"
	routerSNMP      = "Ip: Forwarding DefaultTTL InReceives ForwDatagrams\nIp: 1 64 90 12\n"
	podSNMP         = "Ip: Forwarding DefaultTTL InReceives ForwDatagrams\nIp: 1 64 90 0\n"
	twoLinks        = "Iface\tDestination\neth0\t00000000\neth0\t0000010A\n*\t0000F40A\nnet1\t0000020A\n"
)

func lines(text string) *bufio.Scanner { return bufio.NewScanner(strings.NewReader(text)) }

func TestOnlyTheListenerShowsAKubelet(t *testing.T) {
	if hasKubelet(lines(kubeletPeer)) || !hasKubelet(lines(kubeletPeer+kubeletListener)) {
		t.Error("a device plugin's connection was not told from the kubelet's listener")
	}
}

func TestAPodWithTwoNetworksIsNoRouter(t *testing.T) {
	signs := Signs{Forwarding: true, Forwarded: forwarded4(lines(podSNMP)), Links: countLinks(lines(twoLinks))}
	if signs.Links != 2 || signs.Routes(true) || !signs.Routes(false) {
		t.Errorf("%+v: routes in a pod %v, outside %v", signs, signs.Routes(true), signs.Routes(false))
	}
	if signs.Forwarded = forwarded4(lines(routerSNMP)); !signs.Routes(true) {
		t.Error("forwarded packets did not count")
	}
}

func FuzzSigns(f *testing.F) {
	for _, seed := range []string{kubeletListener, routerSNMP, twoLinks, "Ip6OutForwDatagrams \t3\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found := hasKubelet(lines(text)) || forwarded4(lines(text)) || forwarded6(lines(text)) || countLinks(lines(text)) > 0
		if found && len(text) < 2 {
			t.Errorf("a sign in %q", text)
		}
	})
}
