package kubectl

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"podtriage/internal/safetext"
)

// maxMessage leaves room for Pod Security's list of violations.
const maxMessage = 1000

// Kind is why kubectl failed.
type Kind int

// The kinds of failure that callers tell apart.
const (
	Other     Kind = iota
	NotFound       // no such object or type
	Forbidden      // the user lacks a right
	Refused        // by an admission policy
	Silent         // no answer in time
	Unusable       // kubectl is missing or too old
)

// Error is a failure of kubectl, in one plain line.
type Error struct {
	Kind    Kind
	Message string
}

func (e *Error) Error() string { return e.Message }

// KindOf is Other for any error but kubectl's.
func KindOf(err error) Kind {
	if failed, ok := errors.AsType[*Error](err); ok {
		return failed.Kind
	}
	return Other
}

func failure(verb string, err error, stderr string) error {
	said := gist(stderr)
	has := func(text string) bool { return strings.Contains(said, text) }
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case !exited:
		return &Error{Unusable, fmt.Sprintf("cannot run kubectl, which must be on PATH: %v", err)}
	case has("unknown flag: --custom") || has("unknown flag: --profile"):
		return &Error{Unusable, "this kubectl is too old: kubectl debug --custom needs 1.31 or later"}
	case has("is forbidden: User "):
		return &Error{Forbidden, "you lack a right that this needs: " + said}
	case has("violates PodSecurity") || has("denied the request") || has("denied request") || has("is forbidden: "):
		return &Error{Refused, "the cluster's admission policy refused it: " + said}
	case strings.Contains(stderr, "(NotFound)") || has("doesn't have a resource type"):
		return &Error{NotFound, said}
	case said == "":
		said = err.Error()
	}
	return &Error{Other, "kubectl " + verb + " failed: " + said}
}

func timedOut(verb string, timeout time.Duration, stderr string) error {
	message := fmt.Sprintf("kubectl %s got no answer in %v; see whether kubectl get pods works, or waits for a login", verb, timeout)
	if said := gist(stderr); said != "" {
		message += "; it said: " + said
	}
	return &Error{Silent, message}
}

// gist leaves out kubectl's warnings, its log lines and the prefixes of its message.
func gist(stderr string) string {
	var kept []string
	for line := range strings.Lines(stderr) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "Warning: ") || isLogLine(line) {
			continue
		}
		if strings.HasPrefix(line, "Error from server") {
			_, line, _ = strings.Cut(line, ": ")
		}
		kept = append(kept, strings.TrimPrefix(line, "error: "))
	}
	return safetext.Clip(safetext.Escape(strings.Join(kept, " ")), maxMessage)
}

// isLogLine knows klog's header, as in "E1225 06:19:37.000000".
func isLogLine(line string) bool {
	return len(line) > 8 && strings.ContainsRune("IWE", rune(line[0])) && strings.Trim(line[1:5], "0123456789") == "" && line[8] == ':'
}
