// Package owntraffic records where this process connects, so that our sockets and our share of the pod's TCP counters
// are not blamed on the app. The record is global, as the sockets are.
package owntraffic

import (
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
)

// maxDestinations is far above a run's targets and their redirects.
const maxDestinations = 4096

// Use is what this process has sent to one destination.
type Use struct {
	Whole      bool  // it made many full handshakes, which can fill an accept queue
	Unanswered int64 // packets of finished attempts that may have been dropped
}

var (
	mu   sync.Mutex
	uses = map[netip.AddrPort]Use{}
)

// Connecting must be called before the first connect to a destination.
func Connecting(to netip.AddrPort, whole bool) {
	change(to, func(u *Use) { u.Whole = u.Whole || whole })
}

// Unanswered adds the SYNs of an ended attempt that got no answer.
func Unanswered(to netip.AddrPort, syns int) {
	if syns > 0 {
		change(to, func(u *Use) { u.Unanswered += int64(syns) })
	}
}

func change(to netip.AddrPort, apply func(*Use)) {
	to = netip.AddrPortFrom(to.Addr().Unmap().WithZone(""), to.Port())
	mu.Lock()
	defer mu.Unlock()
	if use, known := uses[to]; known || len(uses) < maxDestinations {
		apply(&use)
		uses[to] = use
	}
}

// All gives a copy of what was sent to each destination.
func All() map[netip.AddrPort]Use {
	mu.Lock()
	defer mu.Unlock()
	return maps.Clone(uses)
}

// Connects counts this process's TCP connects, and those that failed.
type Connects struct{ Started, Failed int64 }

var started, failed atomic.Int64

// Started must be called for each TCP connect.
func Started() { started.Add(1) }

// Failed must be called for each one that ended with an error.
func Failed() { failed.Add(1) }

// Totals gives the counts so far.
func Totals() Connects { return Connects{started.Load(), failed.Load()} }

// Tried reports whether this process has ever connected to a destination.
func Tried(to netip.AddrPort) bool {
	mu.Lock()
	defer mu.Unlock()
	_, tried := uses[to]
	return tried
}

// TriedHost reports whether this process has ever connected to any port of a host.
func TriedHost(host netip.Addr) bool {
	mu.Lock()
	defer mu.Unlock()
	for to := range uses {
		if to.Addr() == host {
			return true
		}
	}
	return false
}

// recent has the local ends of our latest sockets that carry data. It forgets older ones, as the
// kernel gives their ports to the app in time.
var recent struct {
	ends [128]netip.AddrPort
	next int
}

// Opening must be called with each new socket that will carry data, before it sends any.
func Opening(local net.Addr) {
	end, _ := netip.ParseAddrPort(local.String())
	mu.Lock()
	defer mu.Unlock()
	recent.ends[recent.next] = netip.AddrPortFrom(end.Addr().Unmap().WithZone(""), end.Port())
	recent.next = (recent.next + 1) % len(recent.ends)
}

// Opened reports whether one of our latest sockets has this local end.
func Opened(end netip.AddrPort) bool {
	mu.Lock()
	defer mu.Unlock()
	return end.IsValid() && slices.Contains(recent.ends[:], end)
}
