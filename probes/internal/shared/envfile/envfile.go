// Package envfile reads an environment as people save it: the output of env, env -0 or export -p,
// a copy of /proc/PID/environ, or a .env file.
package envfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"podtriage/internal/textfile"
)

// MaxBytes is well above the 6 MiB that the kernel lets a process have, even with quoting.
const MaxBytes = 32 << 20

// Parse gives the variables as NAME=value. Its errors quote nothing, as values may be secret.
func Parse(data []byte) ([]string, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("larger than %d MiB, which no environment is", MaxBytes>>20)
	}
	text := string(textfile.Decode(data))
	parse := parseLines
	if strings.Contains(text, "\x00") {
		parse = parseNULs
	}
	environ, err := parse(text)
	if err == nil && len(environ) == 0 {
		err = errors.New("no variables in it; expected NAME=value lines, as env prints them")
	}
	return environ, err
}

// ParseEnviron reads /proc/PID/environ. It is not intact when the process has written over it,
// as Redis, nginx and PostgreSQL do to set their titles: they leave padding and scraps.
func ParseEnviron(text string) (environ []string, intact bool) {
	text, intact = strings.CutSuffix(text, "\x00")
	if !intact {
		return nil, false
	}
	for entry := range strings.SplitSeq(text, "\x00") {
		if strings.IndexByte(entry, '=') <= 0 {
			return nil, false
		}
		environ = append(environ, entry)
	}
	return environ, true
}

func parseNULs(text string) ([]string, error) {
	// Editors and terminals add a line end, and some tools drop the last NUL.
	if trimmed := strings.TrimRight(text, "\r\n"); strings.HasSuffix(trimmed, "\x00") {
		text = trimmed
	} else {
		text += "\x00"
	}
	environ, intact := ParseEnviron(text)
	if !intact {
		return nil, errors.New("not NUL-separated NAME=value entries: a binary file, or the environ of a process that overwrote it")
	}
	return environ, nil
}

func parseLines(text string) ([]string, error) {
	text = lineEnd.ReplaceAllString(text, "\n")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	environ, err := parseEitherSyntax(text)
	if err != nil {
		return nil, err
	}
	return environ, refuseSwallowedLinks(environ)
}

var (
	// lineEnd matches several carriage returns, as each terminal that the text passes through adds one.
	lineEnd = regexp.MustCompile(`\r+\n`)
	// linkInValue matches a variable that only the kubelet makes, with the white space before it.
	linkInValue = regexp.MustCompile(`(\s*)\w*_PORT_\d+_(TCP|UDP|SCTP)_PROTO=`)
)

// refuseSwallowedLinks rejects a file that has lost the separators between its variables. Its Service links would be
// hidden inside one value, and it would look healthy.
func refuseSwallowedLinks(environ []string) error {
	for _, entry := range environ {
		_, value, _ := strings.Cut(entry, "=")
		if !strings.Contains(value, "_PROTO=") {
			continue
		}
		match := linkInValue.FindStringSubmatch(value)
		if match == nil {
			continue
		}
		damage := "its variables are joined on one line, as by an unquoted $(env)"
		if match[1] == "" {
			damage = "nothing stands between its variables, as when an environ file has lost its NUL bytes"
		} else if strings.Contains(match[1], "\n") {
			damage = "its lines are indented, so they read as one long value"
		}
		return fmt.Errorf("%s; save it again with: kubectl exec POD -- env >FILE", damage)
	}
	return nil
}

func parseEitherSyntax(text string) ([]string, error) {
	if !isShellSyntax(text) {
		return parseListing(text)
	}
	environ, err := parseAssignments(text)
	if (err != nil || slices.ContainsFunc(environ, holdsLinks)) && !startsAsScript(text) {
		// It was the output of env after all, with a value that starts with a quote.
		return parseListing(text)
	}
	return environ, err
}

// holdsLinks reports whether a value contains lines of Service links, as when it ran from one stray quote to the next.
func holdsLinks(entry string) bool {
	_, laterLines, _ := strings.Cut(entry, "\n")
	return strings.Contains(laterLines, "_SERVICE_HOST=")
}

// isShellSyntax tells a file that quotes its values from the output of env, which quotes nothing.
func isShellSyntax(text string) bool {
	if startsAsScript(text) {
		return true
	}
	var hasPath, hasHome, quoted, annotated bool
	for line := range strings.Lines(text) {
		name, value, assigns := strings.Cut(strings.TrimSpace(line), "=")
		value = strings.TrimLeft(value, " ")
		isQuoted := strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'")
		_, exported := cutKeyword(name)
		hasPath = hasPath || (name == "PATH" && !isQuoted)
		hasHome = hasHome || ((name == "HOME" || name == "HOSTNAME") && !isQuoted)
		quoted = quoted || (isQuoted && isName(strings.TrimSpace(name)))
		annotated = annotated || strings.HasPrefix(name, "#") ||
			(assigns && (exported || (strings.HasSuffix(name, " ") && isName(strings.TrimSpace(name)))))
	}
	// Unquoted PATH and HOME mark the output of env, whose multi-line values may look like anything.
	return (!hasPath || !hasHome) && (quoted || annotated)
}

func startsAsScript(text string) bool {
	text = strings.TrimLeft(text, " \t\n")
	_, exported := cutKeyword(text)
	return exported || strings.HasPrefix(text, "#")
}

// isName accepts what Kubernetes has long allowed in a variable's name, and a leading digit.
func isName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) })
}

func isNameRune(r rune) bool {
	return r == '_' || r == '.' || r == '-' || r == '%' || (r >= '0' && r <= '9') || (r >= 'a' && r <= 'z') || (r >= 'A' && r <= 'Z')
}
