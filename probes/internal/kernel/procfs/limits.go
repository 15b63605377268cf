package procfs

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Limit is a row of /proc/PID/limits.
type Limit string

// The limits that we read.
const (
	StackSize Limit = "Max stack size"
	OpenFiles Limit = "Max open files"
	Processes Limit = "Max processes"
)

// Unlimited is the value of a limit that is not set.
const Unlimited = math.MaxUint64

// SoftLimit reads the limit in force, which any user may do.
func (p Process) SoftLimit(limit Limit) (uint64, error) {
	soft, _, err := p.Limits(limit)
	return soft, err
}

// Limits reads the soft limit, and the hard one up to which the process may raise it.
func (p Process) Limits(limit Limit) (soft, hard uint64, err error) {
	data, err := p.ReadFile("limits")
	if err != nil {
		return 0, 0, err
	}
	soft, err = parseSoftLimit(string(data), limit)
	if err == nil {
		hard, err = parseLimit(string(data), limit, 1)
	}
	return soft, hard, err
}

func parseSoftLimit(text string, limit Limit) (uint64, error) { return parseLimit(text, limit, 0) }

func parseLimit(text string, limit Limit, column int) (uint64, error) {
	for line := range strings.Lines(text) {
		values, found := strings.CutPrefix(line, string(limit))
		if !found {
			continue
		}
		fields := strings.Fields(values)
		if len(fields) <= column {
			break
		}
		if fields[column] == "unlimited" {
			return Unlimited, nil
		}
		return strconv.ParseUint(fields[column], 10, 64)
	}
	return 0, fmt.Errorf("no %q among the limits", limit)
}
