// Package resolver looks names up the way glibc does, and records every query.
// Go's own resolver cannot stand in: it uses a socket per query, so it never
// meets the faults that hit an A and an AAAA query sent from one socket.
package resolver

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The C library's defaults and caps, from resolv.conf(5).
const (
	defaultNdots    = 1
	defaultTimeout  = 5 * time.Second
	defaultAttempts = 2
	maxServers      = 3
	maxNdots        = 15
	maxTimeoutS     = 30
	maxAttempts     = 5
	dnsPort         = 53
)

// maxSearch is the most search domains that Kubernetes gives a pod.
const maxSearch = 32

// Config is the meaning of a resolv.conf.
type Config struct {
	Servers  []netip.AddrPort
	Search   []string
	Ndots    int
	Timeout  time.Duration
	Attempts int

	Rotate              bool
	SingleRequest       bool
	SingleRequestReopen bool
	UseTCP              bool
	EDNS0               bool
	NoAAAA              bool
	NoTLDQuery          bool
}

// ParseConfig reads the text of a resolv.conf. Like the C library it skips
// what it does not understand, so it cannot fail.
func ParseConfig(text string) Config {
	c := Config{Ndots: defaultNdots, Timeout: defaultTimeout, Attempts: defaultAttempts}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		// A keyword counts only at the very start of its line.
		if len(words) < 2 || !strings.HasPrefix(line, words[0]) {
			continue
		}
		switch words[0] {
		case "nameserver":
			if addr, err := netip.ParseAddr(words[1]); err == nil && len(c.Servers) < maxServers {
				c.Servers = append(c.Servers, netip.AddrPortFrom(addr.Unmap(), dnsPort))
			}
		case "domain":
			c.Search = searchList(words[1:2])
		case "search":
			c.Search = searchList(words[1:])
		case "options":
			for _, option := range words[1:] {
				c.setOption(option)
			}
		}
	}
	if len(c.Servers) == 0 {
		c.Servers = []netip.AddrPort{netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), dnsPort)}
	}
	return c
}

// CheckConfig finds mistakes in a --resolv-conf file. The C library would silently skip them, and ask 127.0.0.1.
func CheckConfig(text string) error {
	if strings.Contains(text, "\x00") {
		return errors.New("binary, or UTF-16 with no byte order mark, where a resolv.conf is plain text")
	}
	if strings.Contains(strings.TrimSpace(text), "\r") && !strings.Contains(text, "\n") {
		return errors.New("its lines end in CR alone, so the C library would read them as one; save it with LF")
	}
	number, settings := 0, 0
	for line := range strings.Lines(text) {
		number++
		words := strings.Fields(line)
		if len(words) < 2 || !slices.Contains([]string{"nameserver", "domain", "search", "options"}, words[0]) {
			continue
		}
		if !strings.HasPrefix(line, words[0]) {
			return fmt.Errorf("line %d is indented, so the C library would skip it", number)
		}
		if _, err := netip.ParseAddr(words[1]); words[0] == "nameserver" && err != nil {
			return fmt.Errorf("line %d: a nameserver must be an IP address, with no port", number)
		}
		settings++
	}
	if settings == 0 {
		return errors.New("holds no setting; a resolv.conf has lines that start with nameserver, search or options")
	}
	return nil
}

// searchList keeps the valid domains. It does not strip a "#" comment, since glibc takes those words for domains too.
func searchList(words []string) []string {
	var list []string
	for _, word := range words {
		if len(list) < maxSearch && (word == "." || CheckName(strings.TrimPrefix(word, ".")) == nil) {
			list = append(list, strings.Clone(word))
		}
	}
	return list
}

func (c *Config) setOption(option string) {
	name, value, hasValue := strings.Cut(option, ":")
	if hasValue {
		switch n := leadingNumber(value); name {
		case "ndots":
			c.Ndots = min(n, maxNdots)
		case "timeout":
			c.Timeout = time.Duration(max(1, min(n, maxTimeoutS))) * time.Second
		case "attempts":
			c.Attempts = max(1, min(n, maxAttempts))
		}
		return
	}
	switch name {
	case "rotate":
		c.Rotate = true
	case "single-request":
		c.SingleRequest = true
	case "single-request-reopen":
		c.SingleRequestReopen = true
	case "use-vc":
		c.UseTCP = true
	case "edns0":
		c.EDNS0 = true
	case "no-aaaa":
		c.NoAAAA = true
	case "no-tld-query", "no_tld_query":
		c.NoTLDQuery = true
	}
}

// leadingNumber is C's atoi for the digits that s starts with.
func leadingNumber(s string) int {
	digits := s[:len(s)-len(strings.TrimLeft(s, "0123456789"))]
	n, _ := strconv.Atoi(digits) // 0 for no digits, the largest int for too many
	return n
}

// Mode is how the C library would send the queries of one lookup.
func (c Config) Mode() Mode {
	switch {
	case c.UseTCP:
		return OverTCP
	case c.SingleRequestReopen:
		return SerialReopen
	case c.SingleRequest:
		return Serial
	}
	return Paired
}

// The limits of RFC 1035, for a name without its final dot.
const (
	maxNameBytes  = 253
	maxLabelBytes = 63
)

// CheckName says why name cannot be looked up, or returns nil.
func CheckName(name string) error {
	bare := strings.TrimSuffix(name, ".")
	if len(bare) > maxNameBytes {
		return fmt.Errorf("%.40q... is not a host name: it is longer than %d bytes", name, maxNameBytes)
	}
	if strings.ContainsFunc(bare, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`\/:@"'();`, r) }) {
		return fmt.Errorf("%q is not a host name: write one like db.example.com, in ASCII and with no port", name)
	}
	for label := range strings.SplitSeq(bare, ".") {
		if label == "" || len(label) > maxLabelBytes {
			return fmt.Errorf("%q is not a host name: each part between dots takes 1 to %d bytes", name, maxLabelBytes)
		}
	}
	return nil
}

// Candidates lists the absolute names that glibc tries for name, in order.
func (c Config) Candidates(name string) []string {
	if strings.HasSuffix(name, ".") {
		return []string{name}
	}
	var names []string
	asIs, dots := name+".", strings.Count(name, ".")
	triedAsIs := dots >= c.Ndots
	if triedAsIs {
		names = append(names, asIs)
	}
	for _, domain := range c.Search {
		domain = strings.Trim(domain, ".")
		if domain == "" {
			names, triedAsIs = append(names, asIs), true
		} else if full := asIs + domain + "."; CheckName(full) == nil {
			names = append(names, full)
		}
	}
	if !triedAsIs && (dots > 0 || len(c.Search) == 0 || !c.NoTLDQuery) {
		names = append(names, asIs)
	}
	return names
}

// ClusterDomain is the domain under which the kubelet's search list puts
// Services, or "" when the list is not a cluster's, as with dnsPolicy Default.
func (c Config) ClusterDomain() string {
	for i := 1; i < len(c.Search); i++ {
		domain, isServices := strings.CutPrefix(c.Search[i], "svc.")
		if isServices && strings.HasSuffix(c.Search[i-1], "."+c.Search[i]) {
			return strings.TrimSuffix(domain, ".")
		}
	}
	return ""
}
