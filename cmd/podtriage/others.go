package main

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"podtriage/cmd/internal/cli"
	"podtriage/probes/record"
)

// The plugin gives each container of a pod its own debug container, and only the app's has the live screen.
// The others send it what they measure, as datagrams on an abstract Unix socket, which a pod's containers share.
// That feeds the screen alone: the final report is put together from each container's log.

const (
	sendEvery = time.Second
	// maxDatagram is above what the kernel lets a process send by default.
	maxDatagram = 256 << 10
)

// screenAddress is nil when the plugin shows no live screen.
func screenAddress() *net.UnixAddr {
	name := os.Getenv(cli.ScreenVariable)
	if name == "" {
		return nil
	}
	return &net.UnixAddr{Net: "unixgram", Name: "@" + name}
}

// feedScreen sends a snapshot each second, and a last one when ctx ends.
func feedScreen(ctx context.Context, screen *net.UnixAddr, snapshot func() record.Snapshot) {
	ticker := time.NewTicker(sendEvery)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			last = true
		}
		s := snapshot()
		if s.Vitals == nil || s.App == nil {
			continue
		}
		other := s.AsOtherContainer(s.App.Container)
		if send(screen, other) != nil { // a long watch may outgrow a datagram
			other.Vitals.Timeline = nil
			other.Stacks = nil
			_ = send(screen, other) // the screen may not have started yet
		}
	}
}

func send(screen *net.UnixAddr, other record.OtherContainer) error {
	conn, err := net.DialUnix(screen.Net, nil, screen)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetWriteDeadline(time.Now().Add(sendEvery)); err != nil {
		return err
	}
	return json.NewEncoder(conn).Encode(other)
}

// otherContainers holds the latest that each of the pod's other containers has sent.
type otherContainers struct {
	changed chan struct{}
	mutex   sync.Mutex
	latest  []record.OtherContainer
}

// receiveOthers listens until ctx ends. It takes only the containers that the pod's spec names, so that it holds
// a bounded amount whoever sends. If it cannot listen, the screen shows them as not examined.
func receiveOthers(ctx context.Context, screen *net.UnixAddr, snapshot func() record.Snapshot) *otherContainers {
	others := &otherContainers{changed: make(chan struct{}, 1)}
	conn, err := net.ListenUnixgram(screen.Net, screen)
	if err != nil {
		return others
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	go func() {
		datagram := make([]byte, maxDatagram)
		for {
			size, err := conn.Read(datagram)
			if err != nil {
				return
			}
			var other record.OtherContainer
			inSpec := func(c record.ContainerState) bool { return c.Name == other.Name && !c.App }
			if json.Unmarshal(datagram[:size], &other) == nil && slices.ContainsFunc(snapshot().Containers, inSpec) {
				others.update(other)
			}
		}
	}()
	return others
}

func (o *otherContainers) update(other record.OtherContainer) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if at := slices.IndexFunc(o.latest, func(known record.OtherContainer) bool { return known.Name == other.Name }); at >= 0 {
		o.latest[at] = other
	} else {
		o.latest = append(o.latest, other)
	}
	select {
	case o.changed <- struct{}{}:
	default:
	}
}

// Snapshot gives the containers in the order in which they were first heard from.
func (o *otherContainers) Snapshot() []record.OtherContainer {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return slices.Clone(o.latest)
}

// Changed signals that Snapshot has news.
func (o *otherContainers) Changed() <-chan struct{} { return o.changed }
