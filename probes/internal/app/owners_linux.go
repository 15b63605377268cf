package app

import (
	"errors"
	"io/fs"
	"math"
	"os"

	"podtriage/probes/internal/kernel/procfs"
)

const (
	// maxDoubted bounds the sockets whose owner is looked up.
	maxDoubted = 1 << 16
	// A server opens its listeners first, so they are among the first files of its first processes.
	listenerFiles, listenerProcesses = 512, 32
)

// owner is who holds a socket.
type owner int

const (
	undecided owner = iota
	thePod          // the app or, where the network is the pod's alone, any of its containers
	podtriage
	another // on a host's network
)

// owners tells whose a socket is. Reading the open files of processes is costly, and misses a socket
// that is opened just afterwards. So they are read only after a listing has shown a new socket that
// is in doubt, and that socket is decided at the next listing.
type owners struct {
	processes *processTracker // nil when no app is visible
	// onHost is set where the network is a whole host's, so that other programs' sockets must be left out.
	onHost         bool
	appUID, ownUID uint32

	ours, apps map[uint32]bool // inodes; apps is nil if they cannot be read
	// doubted is the sockets in doubt at this listing, and doubtedBefore those of the one before.
	doubted, doubtedBefore map[uint32]bool
	fresh                  bool // ours and apps were read after every socket of doubtedBefore was opened

	foreign             map[uint32]bool // by the inode of a listener
	seenForeignListener bool
}

// begin must come before each listing.
func (o *owners) begin() error {
	o.doubtedBefore, o.doubted = o.doubted, map[uint32]bool{}
	if o.fresh {
		return nil
	}
	o.fresh = true
	if o.onHost {
		o.apps = o.socketsOf(o.processes.family, math.MaxInt)
	}
	o.ours = map[uint32]bool{}
	return procfs.Default.Self().AddSockets(o.ours, math.MaxInt)
}

// socketsOf is nil unless it can read them all.
func (o *owners) socketsOf(processes []procfs.Stat, maxFiles int) map[uint32]bool {
	inodes := map[uint32]bool{}
	for _, stat := range processes {
		err := procfs.Default.Process(stat.PID).AddSockets(inodes, maxFiles)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, procfs.ErrManyFiles) {
			return nil
		}
	}
	return inodes
}

// of finds the owner of a socket. likeOurs is set if podtriage opens sockets of that kind.
func (o *owners) of(inode, uid uint32, likeOurs bool) owner {
	byInode := o.onHost && o.apps != nil
	switch {
	case o.ours[inode]:
		return podtriage
	case byInode && o.apps[inode]:
		return thePod
	case o.onHost && !byInode && uid != o.appUID:
		return another
	case !byInode && (!likeOurs || uid != o.ownUID):
		return thePod
	}
	if len(o.doubted) < maxDoubted {
		o.doubted[inode] = true
	}
	switch {
	case !o.doubtedBefore[inode]:
		o.fresh = false
		return undecided
	case byInode:
		return another
	}
	return thePod
}

// isForeign reports whether a listener in the pod is known to belong to another container than the app's.
func (o *owners) isForeign(inode uint32) bool {
	if o.onHost || o.processes == nil || len(o.processes.family) == 0 {
		return false
	}
	foreign, known := o.foreign[inode]
	if !known && len(o.foreign) < maxFollowedSockets {
		family := o.processes.family
		held := o.socketsOf(family[:min(len(family), listenerProcesses)], listenerFiles)
		foreign = held != nil && !held[inode]
		o.foreign[inode] = foreign
		o.seenForeignListener = o.seenForeignListener || foreign
	}
	return foreign
}

func newOwners(processes *processTracker) owners {
	return owners{processes: processes, ownUID: uint32(os.Geteuid()), foreign: map[uint32]bool{}}
}
