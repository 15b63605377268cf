package main

import (
	"context"
	"crypto/rand"
	"net"
	"testing"

	"podtriage/probes/record"
)

func TestTheScreenHearsOnlyFromThePodsOtherContainers(t *testing.T) {
	screen := &net.UnixAddr{Net: "unixgram", Name: "@podtriage-test-" + rand.Text()}
	pod := record.Snapshot{Containers: []record.ContainerState{{Name: "app", App: true}, {Name: "proxy"}}}
	others := receiveOthers(t.Context(), screen, func() record.Snapshot { return pod })

	for _, name := range []string{"app", "stranger", "proxy"} {
		ctx, cancel := context.WithCancel(t.Context())
		cancel() // so that only the last snapshot is sent
		feedScreen(ctx, screen, func() record.Snapshot {
			// These rows do not fit into a datagram.
			long := &record.Timeline{Rows: make([]record.TimelineRow, maxDatagram/8)}
			return record.Snapshot{App: &record.App{Container: name}, Vitals: &record.Vitals{WatchedMS: 500, Timeline: long}}
		})
	}
	<-others.Changed()
	if got := others.Snapshot(); len(got) != 1 || got[0].Name != "proxy" || got[0].Vitals.WatchedMS != 500 {
		t.Errorf("got %+v, want the proxy alone", got)
	}
}
