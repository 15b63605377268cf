package envfile

import (
	"fmt"
	"strings"
)

// parseListing reads the output of env. A line that assigns nothing continues the value before it.
func parseListing(text string) ([]string, error) {
	var environ []string
	start := -1
	offset := 0
	number := 0
	endEntry := func() {
		if start >= 0 {
			// A copy from a terminal pads its lines, and a padded link would go unrecognised.
			environ = append(environ, strings.TrimRight(text[start:offset], " \t\n"))
		}
	}
	inPEM := false
	for line := range strings.Lines(text) {
		number++
		name, value, assigns := strings.Cut(line, "=")
		// The last line of a key or certificate ends in "=" or "==", and is no variable.
		padding := inPEM && strings.Trim(value, "= \n") == ""
		switch {
		case assigns && isName(name) && !padding:
			endEntry()
			start, inPEM = offset, false
		case start < 0 && strings.TrimSpace(line) != "" && !isKubectlNotice(line):
			return nil, fmt.Errorf("line %d is not NAME=value; expected the output of env or export -p, or a .env file", number)
		}
		inPEM = (inPEM || strings.Contains(line, "-----BEGIN ")) && !strings.Contains(line, "-----END ")
		offset += len(line)
	}
	endEntry()
	return environ, nil
}

// isKubectlNotice recognizes the line that kubectl exec prints first in a pod with several containers.
func isKubectlNotice(line string) bool { return strings.HasPrefix(line, "Defaulted container ") }
