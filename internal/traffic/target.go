// Package traffic says where a run may send, and how much. It makes no system call, so the kubectl plugin applies the
// same rules as the sensors, on any system.
package traffic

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
	Typed string // may hold secrets, so it is never stored
	Label string // as typed, with secrets masked: the subject of its results
	Host  string // a name or an IP address, without brackets
	Port  uint16
	URL   *url.URL // nil for HOST:PORT; may hold secrets, so it is never stored
}

// ParseTarget reads HOST:PORT or an http(s) URL.
func ParseTarget(text string) (Target, error) {
	t := Target{Typed: text, Label: safetext.Escape(safetext.MaskURL(text))}
	port, err := t.split(text)
	if err == nil {
		err = checkHost(t.Host)
	}
	if err == nil {
		t.Port, err = ParsePort(port)
	}
	if err != nil {
		return Target{}, fmt.Errorf(`bad target "%s": %w; use HOST:PORT, [IPV6]:PORT or an http(s) URL`, safetext.Clip(t.Label, 120), err)
	}
	return t, nil
}

// split fills in the host and the URL. Its errors quote nothing, as the text may hold a password.
func (t *Target) split(text string) (port string, err error) {
	if !strings.Contains(text, "://") {
		t.Host, port, err = net.SplitHostPort(text)
		if err == nil {
			return port, nil
		}
		if strings.Count(text, ":") > 1 && !strings.HasPrefix(text, "[") {
			return "", errors.New("too many colons")
		}
		return "", errors.New("no port")
	}
	t.URL, err = url.Parse(text)
	if err != nil {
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

// ParsePort reads a port number in decimal. With an error it returns 0.
func ParsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("the port is not a number from 1 to 65535")
	}
	return uint16(port), nil
}

// ParseTargets reads a run's targets, and drops repeats. An ipVersion of 0 allows either family.
func ParseTargets(texts []string, ipVersion int) ([]Target, error) {
	var targets []Target
	for _, text := range texts {
		longer, err := WithTarget(targets, text, ipVersion)
		if err != nil {
			return nil, err
		}
		targets = longer
	}
	return targets, nil
}

// WithTarget adds a target to a copy of the list, unless the list has it.
func WithTarget(targets []Target, text string, ipVersion int) ([]Target, error) {
	added, err := ParseTarget(text)
	if err != nil {
		return nil, err
	}
	if !added.fitsFamily(ipVersion) {
		return nil, fmt.Errorf(`bad target "%s": not an IPv%d address; leave out -%[2]d`, added.Label, ipVersion)
	}
	if slices.ContainsFunc(targets, func(t Target) bool { return t.Typed == text }) {
		return targets, nil
	}
	if len(targets) == maxTargets {
		return nil, fmt.Errorf("too many targets: a run takes %d at most", maxTargets)
	}
	// Two URLs can differ only in their masked parts. Number the second in a fragment, which keeps it a valid URL.
	masked := added.Label
	for n := 2; slices.Contains(Labels(targets), added.Label); n++ {
		added.Label = masked + "#" + strconv.Itoa(n)
	}
	return append(slices.Clip(targets), added), nil
}

// fitsFamily reports whether an IP address is of this IP version. A name always fits, as only a lookup can tell.
func (t *Target) fitsFamily(ipVersion int) bool {
	ip, err := netip.ParseAddr(t.Host)
	if err != nil || ipVersion == 0 {
		return true
	}
	return ip.Unmap().Is4() == (ipVersion == 4)
}

// RequireURLs refuses a HOST:PORT, for a run that only sends HTTP requests.
func RequireURLs(targets []Target) error {
	for _, t := range targets {
		if t.URL == nil {
			return fmt.Errorf(`bad URL "%s": use a form such as http://%[1]s/healthz`, t.Label)
		}
	}
	return nil
}

// Labels gives the targets as a report names them.
func Labels(targets []Target) []string {
	var labels []string
	for _, t := range targets {
		labels = append(labels, t.Label)
	}
	return labels
}
