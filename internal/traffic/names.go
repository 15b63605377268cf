package traffic

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"podtriage/internal/safetext"
)

const (
	dnsPort = 53
	// The longest name and label that DNS can carry.
	maxName  = 253
	maxLabel = 63
)

// CheckNames refuses a name that cannot be looked up.
func CheckNames(names []string) error {
	for _, name := range names {
		if err := checkHost(name); err != nil {
			return fmt.Errorf(`bad name "%s": %w; use a name such as db.example.com`, safetext.MaskURL(name), err)
		}
	}
	return nil
}

// ParseDNSServers reads addresses of the form IP or IP:PORT.
func ParseDNSServers(texts []string) ([]netip.AddrPort, error) {
	var servers []netip.AddrPort
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			servers = append(servers, netip.AddrPortFrom(address, dnsPort))
			continue
		}
		server, err := netip.ParseAddrPort(text)
		if err != nil || server.Port() == 0 {
			return nil, fmt.Errorf(`bad DNS server "%s": use IP, IP:PORT or [IPV6]:PORT`, safetext.MaskURL(text))
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// checkHost accepts an IP address or a name that DNS can carry.
func checkHost(host string) error {
	if host == "" {
		return errors.New("no host")
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return nil
	}
	if strings.Trim(host, "0123456789.") == "" {
		return errors.New("not a valid IP address")
	}
	name := strings.TrimSuffix(host, ".")
	for label := range strings.SplitSeq(name, ".") {
		if len(name) > maxName || !isLabel(label) {
			return errors.New("not a valid host name")
		}
	}
	return nil
}

func isLabel(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return text != "" && len(text) <= maxLabel && strings.Trim(text, allowed) == ""
}
