package golang

import (
	"slices"
	"strings"

	"podtriage/probes/record"
)

// pollWait is where a goroutine waits for a file descriptor.
const pollWait = "internal/poll.runtime_pollWait"

// waits tells what a parked goroutine waits for, by a prefix of a function that it is in. The first row that matches holds.
// The runtime's own wait reasons are numbered anew in each release, and do not tell a channel from a reply.
var waits = []struct {
	activity  record.Activity
	functions []string
}{
	{record.ActivityIdle, []string{"internal/poll.(*FD).Accept", "runtime.block"}},
	{record.ActivityLock, []string{"sync.(*Mutex).Lock", "sync.(*RWMutex).", "internal/poll.(*fdMutex)."}},
	{record.ActivitySleep, []string{"time.Sleep"}},
	{record.ActivityRunning, []string{"runtime.gcAssistAlloc", "runtime.gcStart", "runtime.gcMarkDone", "runtime.mallocgc"}},
	// These clients wait on a channel, while another goroutine reads the connection.
	{record.ActivityNetwork, []string{
		pollWait,
		"net.(*Resolver).lookupIPAddr",
		"net.(*sysDialer).dialParallel",
		"net/http.(*persistConn).roundTrip",
		"net/http.(*http2ClientConn).roundTrip",
		"net/http.(*http2pipe).Read",
		"net/http/internal/http2.(*ClientConn).roundTrip",
		"net/http/internal/http2.(*pipe).Read",
		"golang.org/x/net/http2.(*ClientConn).roundTrip",
		"golang.org/x/net/http2.(*pipe).Read",
		"google.golang.org/grpc/internal/transport.(*Stream).waitOnHeader",
		"google.golang.org/grpc/internal/transport.(*ClientStream).waitOnHeader",
		"google.golang.org/grpc/internal/transport.(*recvBufferReader).",
	}},
}

// waitFrames is how many of the innermost frames may say what a goroutine waits for. Further out are
// functions that merely called back, as sync.Once does.
const waitFrames = 8

func parkedActivity(frames []record.Frame) record.Activity {
	if inRuntime(frames) {
		return record.ActivityIdle
	}
	innermost := frames[:min(len(frames), waitFrames)]
	for _, wait := range waits {
		for _, prefix := range wait.functions {
			if slices.ContainsFunc(innermost, func(f record.Frame) bool { return strings.HasPrefix(f.Function, prefix) }) {
				return wait.activity
			}
		}
	}
	return record.ActivityPool
}

// syscallActivity leaves it to the kernel to say what a system call or a call of C does.
func syscallActivity(frames []record.Frame) record.Activity {
	if inRuntime(frames) || slices.ContainsFunc(frames, func(f record.Frame) bool { return f.Function == "os/signal.signal_recv" }) {
		return record.ActivityIdle
	}
	return ""
}

func polls(frames []record.Frame) bool {
	return slices.ContainsFunc(frames, func(f record.Frame) bool { return f.Function == pollWait })
}

// inRuntime is true of the runtime's own goroutines, such as the collector's workers.
func inRuntime(frames []record.Frame) bool {
	return !slices.ContainsFunc(frames, func(f record.Frame) bool {
		return !strings.HasPrefix(f.Function, "runtime.") && !strings.HasPrefix(f.Function, "unique.")
	})
}
