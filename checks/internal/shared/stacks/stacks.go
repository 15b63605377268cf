// Package stacks says what sampled stacks mean: what each thread waits for, whether it serves a request,
// and which of its frames are the app's own.
package stacks

import (
	"slices"

	"podtriage/probes/record"
)

// Kind is what holds a thread's time.
type Kind int

// The kinds.
const (
	Idle Kind = iota
	CPU
	GIL
	Lock
	Pool // or a channel, queue, condition, semaphore or future
	Sleep
	Peer
	DNS
	Client
	Disk
	Pipe
	Other // a child process, or a call that we do not know
)

// Group is a record.StackGroup with its meaning.
type Group struct {
	record.StackGroup
	Kind Kind
	// InRequest is set when a server that we know has called the app's handler.
	InRequest bool
	// Own marks each of Frames that is the app's own code.
	Own []bool
	// Site is the innermost own frame that says what the thread does, or -1.
	Site int

	processes int // of the whole record
}

// Groups interprets a record, which may be nil, and leaves out its idle threads.
func Groups(stacks *record.Stacks) []Group {
	if stacks == nil {
		return nil
	}
	origins := originsOf(stacks)
	var groups []Group
	for _, recorded := range stacks.Groups {
		g := Group{StackGroup: recorded, Kind: kindOf(recorded), processes: stacks.Processes}
		if g.Kind == Idle {
			continue
		}
		// The app's main function calls the server, and says nothing of a request.
		server := len(g.Frames)
		for i, frame := range g.Frames {
			g.Own = append(g.Own, origins.isOwn(g.Runtime, frame))
			if matches(handlers, g.Runtime, frame) {
				server, g.InRequest = i, true
			}
		}
		g.Site = slices.Index(g.Own[:server], true)
		waitsForWork := g.Kind == Pool && (!g.InRequest || g.Site < 0) && !g.Blocks
		// Where the process that does the work could not be read, the rest is its supervisor.
		bystander := stacks.Unread != "" && !g.InRequest
		if !waitsForWork && !bystander {
			groups = append(groups, g)
		}
	}
	return groups
}

// Requests gives the groups that serve requests. One that waits for its client with no code of the app's on
// the stack is most often a connection that is kept alive, and is left out.
func Requests(groups []Group) []Group {
	return Where(groups, func(g Group) bool { return g.InRequest && (g.Kind != Client || g.Site >= 0) })
}

// Where gives the groups for which keep is true.
func Where(groups []Group, keep func(Group) bool) []Group {
	return slices.DeleteFunc(slices.Clone(groups), func(g Group) bool { return !keep(g) })
}

// OfKind gives the groups of these kinds.
func OfKind(groups []Group, kinds ...Kind) []Group {
	return Where(groups, func(g Group) bool { return slices.Contains(kinds, g.Kind) })
}

// Threads is the mean number of threads in the groups.
func Threads(groups []Group) (sum float64) {
	for _, g := range groups {
		sum += g.Threads
	}
	return sum
}

// AreEnough says whether groups were seen often enough to say anything: five times, or in a third of a few dumps.
func AreEnough(groups []Group, stacks *record.Stacks) bool {
	if len(groups) == 0 {
		return false
	}
	samples := float64(stacks.Samples)
	return Threads(groups)*samples >= min(5, samples/3)
}

func kindOf(g record.StackGroup) Kind {
	// A JVM calls a thread runnable while it waits in native code.
	notBlocked := slices.Contains([]record.KernelState{"", record.KernelRunning, record.KernelFutex}, g.Kernel)
	computes := g.Activity == record.ActivityRunning && notBlocked || g.Activity == "" && g.Kernel == record.KernelRunning
	switch {
	case computes:
		return CPU
	case g.Activity == record.ActivityIdle:
		return Idle
	case g.Activity == record.ActivityGIL:
		return GIL
	case g.OnClient:
		return Client
	case isIn(lookups, g):
		return DNS
	case isIn(multiplexedCalls, g) && g.Kernel != record.KernelSleeping && g.Activity != record.ActivitySleep:
		return Peer
	}
	if kind, known := kindsByActivity[g.Activity]; known {
		return kind
	}
	if kind, known := kindsByKernel[g.Kernel]; known {
		return kind
	}
	return Other
}

var kindsByActivity = map[record.Activity]Kind{
	record.ActivityLock: Lock, record.ActivityPool: Pool, record.ActivitySleep: Sleep, record.ActivityNetwork: Peer,
}

var kindsByKernel = map[record.KernelState]Kind{
	record.KernelIdle: Idle, record.KernelSocket: Peer, record.KernelSleeping: Sleep, record.KernelDisk: Disk,
	record.KernelPipe: Pipe, record.KernelFileLock: Lock,
}

// IsMultiplexed says whether the group waits for an answer on a connection that many calls share. Neither its
// thread nor its socket shows that wait to the kernel.
func (g Group) IsMultiplexed() bool { return g.Kind == Peer && isIn(multiplexedCalls, g.StackGroup) }

// SharesConnection says whether the group serves requests that came over HTTP/2 or gRPC.
func (g Group) SharesConnection() bool { return isIn(multiplexedHandlers, g.StackGroup) }

// WaitsForPool tells a wait for a free connection or permit from one for news, such as a long poll's.
func (g Group) WaitsForPool() bool { return g.Kind == Pool && isIn(pools, g.StackGroup) }

// Holders gives the groups that hold what the waiters wait for. A JVM says who holds a lock. Elsewhere they are those
// further on in the very function in which more threads wait, and in which there is someone at most times.
func Holders(groups, waiters []Group) []Group {
	// A wait for a future or for news has no holder, whatever follows it.
	waiters = Where(waiters, func(g Group) bool { return g.Kind == Lock || g.WaitsForPool() })
	forLock := len(OfKind(waiters, Lock)) > 0
	if named := Where(groups, func(g Group) bool { return g.Blocks }); len(named) > 0 && forLock {
		return named
	}
	holders := Where(groups, func(g Group) bool {
		behind := Where(waiters, g.isAheadOf)
		if len(behind) == 0 || !g.waits() {
			return len(behind) > 0
		}
		return Threads(behind) > Threads(Where(groups, func(other Group) bool { return slices.Equal(other.Frames, g.Frames) }))
	})
	// More than one in each process at a time means that they have let the lock go.
	const mostTimes, oneAtATime = 0.5, 1.2
	working := Where(holders, func(g Group) bool { return !g.waits() })
	if Threads(holders) < mostTimes || forLock && Threads(working) > oneAtATime*float64(max(holders[0].processes, 1)) {
		return nil
	}
	return holders
}

func (g Group) waits() bool { return g.Kind == Lock || g.Kind == Pool }

func (g Group) isAheadOf(waiter Group) bool {
	if waiter.Site < 0 || g.InRequest != waiter.InRequest {
		return false
	}
	at := waiter.Frames[waiter.Site]
	return slices.ContainsFunc(g.Frames, func(frame record.Frame) bool {
		// One call of a library may both wait for a connection and use it.
		return frame.Function == at.Function && frame.File == at.File && (frame.Line > at.Line || frame.Line == at.Line && !g.waits())
	})
}
