package golang

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// The lines of /debug/pprof/goroutine?debug=1. All others are skipped, such as the app's labels.
//
//	3 @ 0x47b1ce 0x47f2c7 0x6b2d1d 0x483061
//	#	0x47f2c6	time.Sleep+0x166	runtime/time.go:363
var (
	groupLine = regexp.MustCompile(`^([1-9]\d{0,6}) @ (0x[0-9a-f]+)`)
	frameLine = regexp.MustCompile(`^#\t0x[0-9a-f]+\t+([^\t]+)\+0x[0-9a-f]+\t+([^\t]+):(\d{1,9})$`)
)

const (
	profileTitle = "goroutine profile: total "
	// maxProfileBytes is that of about 2,000 different stacks. The most frequent come first.
	maxProfileBytes = 4 << 20
)

// profileGroup is the goroutines with one stack.
type profileGroup struct {
	reader.Thread
	// innermostPC is in one of the runtime's frames, which the profile does not name.
	innermostPC string
}

func parseProfile(text io.Reader) (reader.Sample, error) {
	limited := &io.LimitedReader{R: text, N: maxProfileBytes}
	lines := bufio.NewScanner(limited)
	if !lines.Scan() || !strings.HasPrefix(lines.Text(), profileTitle) {
		return reader.Sample{}, errors.New("not a goroutine profile")
	}
	var groups []profileGroup
	var group profileGroup
	for lines.Scan() {
		line := lines.Text()
		if match := groupLine.FindStringSubmatch(line); match != nil {
			group = profileGroup{innermostPC: match[2]}
			group.Count, _ = strconv.Atoi(match[1])
		}
		if match := frameLine.FindStringSubmatch(line); match != nil && len(group.Frames) < reader.MaxFrames {
			number, _ := strconv.Atoi(match[3])
			group.Frames = append(group.Frames, record.Frame{Function: match[1], File: match[2], Line: number})
		}
		if line == "" && group.Count > 0 && len(group.Frames) > 0 {
			groups = append(groups, group)
			group = profileGroup{}
		}
	}
	return reader.Sample{Threads: withActivities(groups), Thinned: limited.N == 0}, lines.Err()
}

// withActivities leaves out the goroutine that wrote the profile.
func withActivities(groups []profileGroup) []reader.Thread {
	// The profile has no states. But all parked goroutines are at one address in runtime.gopark,
	// and the server that answered has one that waits in the poller.
	var parkedPC string
	if i := slices.IndexFunc(groups, func(g profileGroup) bool { return g.Frames[0].Function == pollWait }); i >= 0 {
		parkedPC = groups[i].innermostPC
	}
	var threads []reader.Thread
	for _, group := range groups {
		innermost := group.Frames[0].Function
		switch {
		case strings.HasPrefix(innermost, "runtime/pprof."):
			continue
		case group.innermostPC == parkedPC:
			group.Activity = parkedActivity(group.Frames)
		case parkedPC == "" || strings.HasPrefix(innermost, "syscall.") || strings.HasPrefix(innermost, "os/signal.") ||
			strings.Contains(innermost, "._Cfunc_"):
			group.Activity = syscallActivity(group.Frames)
		default:
			group.Activity = record.ActivityRunning
		}
		threads = append(threads, group.Thread)
	}
	return threads
}
