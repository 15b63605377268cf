package resolver

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const podConfig = "search shop.svc.cluster.local svc.cluster.local cluster.local\nnameserver 127.0.0.10\noptions ndots:5\n"

func servers(addrs ...string) []netip.AddrPort {
	var list []netip.AddrPort
	for _, addr := range addrs {
		list = append(list, netip.MustParseAddrPort(addr))
	}
	return list
}

func TestParseConfig(t *testing.T) {
	for name, test := range map[string]struct {
		text string
		want Config
	}{
		"empty": {"", Config{Servers: servers("127.0.0.1:53"), Ndots: 1, Timeout: 5 * time.Second, Attempts: 2}},
		"three servers at most, and none that is commented, indented or misspelt": {
			"#nameserver 10.0.0.9\n nameserver 10.0.0.8\nnameserver dns\nnameserver 10.0.0.1 # main\r\n" +
				"nameserver\tfe80::1%eth0\nnameserver 10.0.0.3\nnameserver 10.0.0.4",
			Config{Servers: servers("10.0.0.1:53", "[fe80::1%eth0]:53", "10.0.0.3:53"), Ndots: 1, Timeout: 5 * time.Second, Attempts: 2},
		},
		"the last search or domain line wins, and options add up within their caps": {
			"nameserver ::1\nsearch a b\ndomain c d\noptions ndots:99999999999999999999 rotate timeout:0\n" +
				"options attempts:9x use-vc single-request-reopen edns0 novel",
			Config{
				Servers: servers("[::1]:53"), Search: []string{"c"}, Ndots: 15, Timeout: time.Second, Attempts: 5,
				Rotate: true, UseTCP: true, SingleRequestReopen: true, EDNS0: true,
			},
		},
	} {
		if diff := cmp.Diff(test.want, ParseConfig(test.text), cmpopts.EquateComparable(netip.AddrPort{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestCandidates(t *testing.T) {
	for _, test := range []struct{ config, name, want string }{
		{"search a b\noptions ndots:2", "x.y", "x.y.a. x.y.b. x.y."},
		{"search a b\noptions ndots:2", "x.y.z", "x.y.z. x.y.z.a. x.y.z.b."},
		{"search a b", "x.", "x."},
		{"search a. . b", "x", "x.a. x. x.b."},
		{"search a\noptions no-tld-query", "x", "x.a."},
	} {
		if got := strings.Join(ParseConfig(test.config).Candidates(test.name), " "); got != test.want {
			t.Errorf("%q with %q: got %s, want %s", test.name, test.config, got, test.want)
		}
	}
}

func TestClusterDomain(t *testing.T) {
	for text, want := range map[string]string{
		podConfig: "cluster.local",
		"search svc.svc.k8s.corp. svc.k8s.corp. k8s.corp. ec2.internal": "k8s.corp",
		"search ec2.internal":                    "",
		"search corp.example svc.corp.example.a": "",
	} {
		if got := ParseConfig(text).ClusterDomain(); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(podConfig, "db.example.com")
	f.Add("domain .\noptions ndots:0 timeout:-1 attempts:\nnameserver fe80::1%lo", "db")
	f.Fuzz(func(t *testing.T, text, name string) {
		c := ParseConfig(text)
		if len(c.Servers) < 1 || len(c.Servers) > maxServers || len(c.Search) > maxSearch || c.Timeout < time.Second || c.Attempts < 1 {
			t.Fatalf("out of bounds: %+v", c)
		}
		if CheckName(name) != nil {
			return
		}
		for _, candidate := range c.Candidates(name) {
			if _, err := packQuery(1, candidate, A, false); err != nil {
				t.Fatalf("candidate %q cannot be sent: %v", candidate, err)
			}
		}
	})
}

func FuzzSearchHosts(f *testing.F) {
	f.Add("127.0.0.1 localhost\n10.0.0.1\tdb DB.internal # old\n", "db.internal")
	f.Fuzz(func(t *testing.T, text, name string) {
		if addrs := searchHosts(strings.NewReader(text), name); len(addrs) > maxAddrs {
			t.Fatalf("%d addresses", len(addrs))
		}
	})
}

func FuzzParseReply(f *testing.F) {
	f.Add([]byte("\x00\x01\x81\x80\x00\x01\x00\x01\x00\x00\x00\x00\x02db\x00\x00\x01\x00\x01" +
		"\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x1e\x00\x04\x0a\x00\x00\x01"))
	f.Fuzz(func(t *testing.T, packet []byte) {
		outcome, addrs, ok := parseReply(packet, 1, "db.", A)
		if ok && (!outcome.Replied() || (outcome == Answered) != (len(addrs) > 0)) {
			t.Fatalf("outcome %q with addresses %v", outcome, addrs)
		}
	})
}

func TestLinesEndedByCRAloneAreRefused(t *testing.T) {
	const text = "search a.test\r\nnameserver 127.0.0.2\r\n"
	if err := CheckConfig(text); err != nil {
		t.Errorf("with CRLF: %v", err)
	}
	if err := CheckConfig(strings.ReplaceAll(text, "\n", "")); err == nil || !strings.Contains(err.Error(), "CR alone") {
		t.Errorf("with CR: %v", err)
	}
}
