package run

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"podtriage/internal/safetext"
)

// maxTargets bounds the traffic and the report of one run.
const maxTargets = 64

// Target is something that the user named to connect to.
type Target struct {
	typed string // may hold secrets, so it is never stored
	Label string // as typed, with secrets masked: the subject of its results
	Host  string // a name or an IP address, without brackets
	Port  uint16
	URL   *url.URL // nil for HOST:PORT; may hold secrets, so it is never stored
}

// ParseTarget reads HOST:PORT or an http(s) URL.
func ParseTarget(text string) (Target, error) {
	t := Target{typed: text, Label: safetext.Escape(safetext.MaskURL(text))}
	port, err := t.split(text)
	if err == nil {
		err = checkHost(t.Host)
	}
	if err == nil {
		t.Port, err = parsePort(port)
	}
	if err != nil {
		return Target{}, fmt.Errorf(`bad target "%s": %w; use HOST:PORT, [IPV6]:PORT or an http(s) URL`, safetext.Clip(t.Label, 120), err)
	}
	return t, nil
}

// split fills in the host and the URL. Its errors quote nothing, as the text may hold a password.
func (t *Target) split(text string) (port string, err error) {
	if !strings.Contains(text, "://") {
		if t.Host, port, err = net.SplitHostPort(text); err == nil {
			return port, nil
		}
		if strings.Count(text, ":") > 1 && !strings.HasPrefix(text, "[") {
			return "", errors.New("too many colons")
		}
		return "", errors.New("no port")
	}
	if t.URL, err = url.Parse(text); err != nil {
		return "", errors.New("not a valid URL")
	}
	t.Host = t.URL.Hostname()
	switch {
	case t.URL.Scheme != "http" && t.URL.Scheme != "https":
		return "", errors.New("the scheme is not http or https")
	case t.URL.Port() != "":
		return t.URL.Port(), nil
	case t.URL.Scheme == "https":
		return "443", nil
	}
	return "80", nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("the port is not a number from 1 to 65535")
	}
	return uint16(port), nil
}

// checkHost accepts an IP address or a name that DNS can carry.
func checkHost(host string) error {
	const maxName, maxLabel = 253, 63
	if host == "" {
		return errors.New("no host")
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return nil
	}
	if strings.Trim(host, "0123456789.") == "" {
		return errors.New("not a valid IP address")
	}
	foreign := func(r rune) bool {
		return r != '-' && r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}
	name := strings.TrimSuffix(host, ".")
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabel || len(name) > maxName || strings.ContainsFunc(label, foreign) {
			return errors.New("not a valid host name")
		}
	}
	return nil
}

// WithTarget adds a target to a copy of the list, unless the list has it.
func WithTarget(targets []Target, text string, ipVersion int) ([]Target, error) {
	added, err := ParseTarget(text)
	if err != nil {
		return nil, err
	}
	if ip, err := netip.ParseAddr(added.Host); err == nil && ipVersion != 0 && ip.Unmap().Is4() != (ipVersion == 4) {
		return nil, fmt.Errorf(`bad target "%s": not an IPv%d address; leave out -%[2]d`, added.Label, ipVersion)
	}
	if slices.ContainsFunc(targets, func(t Target) bool { return t.typed == text }) {
		return targets, nil
	}
	// URLs can differ in their masked parts alone. As a fragment, the number leaves a valid URL.
	for n, masked := 2, added.Label; slices.Contains(LabelsOf(targets), added.Label); n++ {
		added.Label = masked + "#" + strconv.Itoa(n)
	}
	if len(targets) == maxTargets {
		return nil, fmt.Errorf("too many targets: a run takes %d at most", maxTargets)
	}
	return append(targets[:len(targets):len(targets)], added), nil
}

// LabelsOf gives the names under which the targets are stored and shown.
func LabelsOf(targets []Target) []string {
	var labels []string
	for _, t := range targets {
		labels = append(labels, t.Label)
	}
	return labels
}
