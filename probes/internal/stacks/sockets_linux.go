package stacks

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"podtriage/probes/internal/kernel/sockdiag"
)

// socketsRest holds the listings to 0.25% of a core. The kernel walks the whole node's sockets for each.
const socketsRest = 400

// socketTable knows what is at the far end of the sockets that threads wait on.
type socketTable struct {
	lister  sockdiag.Lister
	byInode map[uint32]socket
	due     time.Time
}

// socket is the zero value for one that is not TCP, or that closed before it was listed.
type socket struct {
	peer              netip.AddrPort
	accepted, listens bool
}

// learn lists the sockets if a thread waits on a new one, and we can afford to.
func (t *socketTable) learn(ctx context.Context, sightings []sighting) {
	isNew := func(seen sighting) bool {
		_, known := t.byInode[seen.socket]
		return seen.socket != 0 && !known
	}
	if time.Now().Before(t.due) || !slices.ContainsFunc(sightings, isNew) {
		return
	}
	const maxSockets = 4096
	if t.byInode == nil || len(t.byInode) > maxSockets {
		t.byInode = map[uint32]socket{}
	}
	for _, seen := range sightings {
		if isNew(seen) {
			t.byInode[seen.socket] = socket{}
		}
	}
	before := threadCPU()
	listening := map[uint16]bool{}
	var connections []sockdiag.Socket
	// After an error the peers stay unknown, and the sensor app reports it.
	_ = t.lister.Each(ctx, sockdiag.Listen|sockdiag.Established|sockdiag.SynSent|sockdiag.CloseWait, func(s sockdiag.Socket) {
		_, wanted := t.byInode[s.Inode]
		if s.State == sockdiag.Listen {
			listening[s.Local.Port()] = true
		}
		if wanted {
			connections = append(connections, s)
		}
	})
	for _, s := range connections {
		switch {
		case s.State == sockdiag.Listen:
			t.byInode[s.Inode] = socket{listens: true}
		case listening[s.Local.Port()]:
			t.byInode[s.Inode] = socket{accepted: true}
		default:
			t.byInode[s.Inode] = socket{peer: s.Remote}
		}
	}
	t.due = time.Now().Add(socketsRest * (threadCPU() - before))
}
