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
)

// Unlimited is the value of a limit that is not set.
const Unlimited = math.MaxUint64

// SoftLimit reads the limit in force, which any user may do.
func (p Process) SoftLimit(limit Limit) (uint64, error) {
	data, err := p.ReadFile("limits")
	if err != nil {
		return 0, err
	}
	return parseSoftLimit(string(data), limit)
}

func parseSoftLimit(text string, limit Limit) (uint64, error) {
	for line := range strings.Lines(text) {
		values, found := strings.CutPrefix(line, string(limit))
		if !found {
			continue
		}
		soft, _, _ := strings.Cut(strings.TrimSpace(values), " ")
		if soft == "unlimited" {
			return Unlimited, nil
		}
		return strconv.ParseUint(soft, 10, 64)
	}
	return 0, fmt.Errorf("no %q among the limits", limit)
}
