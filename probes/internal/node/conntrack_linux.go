package node

import (
	"context"
	"errors"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/node/netfilter"
	"podtriage/probes/record"
)

type conntrackTracker struct {
	soFar record.Conntrack
	start netfilter.Counters
}

func trackConntrack(ctx context.Context) *conntrackTracker {
	t := &conntrackTracker{}
	_, _, err := netfilter.ReadTable(procfs.Default)
	if err == nil {
		t.start, err = netfilter.ReadCounters(ctx, procfs.Default)
	}
	t.soFar.InsertFailedBefore = int(t.start.InsertFailed)
	t.soFar.Absent = errors.Is(err, netfilter.ErrNoConntrack)
	if err != nil && !t.soFar.Absent {
		t.soFar.Unread = safetext.Escape(err.Error())
	}
	return t
}

func (t *conntrackTracker) sample(ctx context.Context) *record.Conntrack {
	if entries, limit, err := netfilter.ReadTable(procfs.Default); err == nil {
		t.soFar.Entries = max(t.soFar.Entries, entries)
		t.soFar.MaxEntries = limit
	}
	result := t.soFar
	if result.Absent || result.Unread != "" {
		return &result
	}
	now, err := netfilter.ReadCounters(ctx, procfs.Default)
	if err != nil {
		result.Unread = safetext.Escape(err.Error())
		return &result
	}
	rise := now.Since(t.start)
	result.InsertFailed = int(rise.InsertFailed)
	result.Drops = int(rise.Drop)
	result.EarlyDrops = int(rise.EarlyDrop)
	return &result
}
