package app

import (
	"net/netip"
	"time"

	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/internal/run"
)

const (
	// The app's open files are read at most once in holderScanEvery, and only if no process has more than holderFiles.
	holderScanEvery, holderFiles = 2 * time.Second, 2048
	// suspectsPerPeer is how many sockets to each peer are checked, so that one is likely to stay open through the scan.
	suspectsPerPeer = 4
)

// peerHolders tells which peers another container of the pod calls, and not the app's. The containers
// share their sockets, so only the app's open files tell them apart.
type peerHolders struct {
	// shared is set in a pod that is known to have other containers.
	shared    bool
	scannedAt time.Time
	// apps has the peers to which the app was seen to hold a socket, and foreign those to which another container was.
	apps, foreign map[netip.AddrPort]bool
	// listed has some sockets to each of the other peers, by inode. missing is those that the app did not hold at the last scan.
	listed  map[netip.AddrPort][]uint32
	missing map[uint32]bool
}

func newPeerHolders(in *run.Inputs) peerHolders {
	return peerHolders{
		shared: in.Pod != nil && len(in.Pod.Spec.LongRunning()) > 1,
		apps:   map[netip.AddrPort]bool{}, foreign: map[netip.AddrPort]bool{}, listed: map[netip.AddrPort][]uint32{},
	}
}

// add takes an outbound connection of the pod's.
func (h *peerHolders) add(s sockdiag.Socket) {
	if !h.shared || h.apps[s.Remote] || len(h.apps)+len(h.foreign) >= maxFollowedSockets {
		return
	}
	// Had it been closed during the scan, it would not be listed again.
	if h.missing[s.Inode] {
		h.foreign[s.Remote] = true
	}
	if len(h.listed[s.Remote]) < suspectsPerPeer {
		h.listed[s.Remote] = append(h.listed[s.Remote], s.Inode)
	}
}

// end must be called after each listing.
func (h *peerHolders) end(o *owners, now time.Time) {
	defer clear(h.listed)
	h.shared = h.shared || o.seenForeignListener
	h.missing = nil
	if len(h.listed) == 0 || o.onHost || o.processes == nil || now.Sub(h.scannedAt) < holderScanEvery {
		return
	}
	h.scannedAt = now
	held := o.socketsOf(o.processes.family, holderFiles)
	if len(held) == 0 {
		return
	}
	h.missing = map[uint32]bool{}
	for peer, inodes := range h.listed {
		for _, inode := range inodes {
			h.missing[inode] = !held[inode]
			if held[inode] {
				h.apps[peer] = true
			}
		}
	}
}

func (h *peerHolders) isForeign(peer netip.AddrPort) bool { return h.foreign[peer] && !h.apps[peer] }
