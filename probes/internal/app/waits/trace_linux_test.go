package waits

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/gob"
	"errors"
	"flag"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/internal/kernel/sockdiag"
)

var recordTraces = flag.Bool("record", false, "record the traces in testdata anew, on loopback")

// A trace is what the kernel said of both ends of a talk, beside what its clients measured.
type trace struct {
	Server   netip.AddrPort
	Listings []listing
	Outcomes []outcome
}

type listing struct {
	At      time.Time
	Sockets []sockdiag.Socket
	// Closed has the notices since the listing before.
	Closed []Closed
}

// traceOf loads a trace, or records it under -record.
func traceOf(t *testing.T, name string, k talk) (recorded trace) {
	t.Helper()
	path := filepath.Join("testdata", name+".gob.gz")
	if *recordTraces {
		var packed bytes.Buffer
		zipped := gzip.NewWriter(&packed)
		must(t, errors.Join(gob.NewEncoder(zipped).Encode(k.record(t)), zipped.Close()))
		must(t, os.WriteFile(path, packed.Bytes(), 0o644))
	}
	packed, err := os.ReadFile(path)
	must(t, err)
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	must(t, gob.NewDecoder(unzipped).Decode(&recorded))
	return recorded
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// record samples at the pace of a default run, once the clients are under way.
func (k talk) record(t *testing.T) trace {
	const lead, listings, pollsEach, tick = 3 * time.Second, 48, 4, 50 * time.Millisecond
	listener, err := (&net.ListenConfig{Control: ethernetSegments}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	recorded := trace{Server: netip.MustParseAddrPort(listener.Addr().String())}
	go k.serve(listener)
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	var watch stopwatch
	for range k.clients {
		clients.Go(func() { k.ask(ctx, recorded.Server.String(), &watch) })
	}
	time.Sleep(lead)

	notices, err := sockdiag.OpenCloseNotices()
	must(t, err)
	defer notices.Close()
	must(t, notices.Listen(true))
	for polled := time.Now(); len(recorded.Listings) < listings; {
		var l listing
		for range pollsEach {
			time.Sleep(tick*3/4 + rand.N(tick/2))
			closed, _ := notices.Read(maxClosed)
			now := time.Now()
			l.Closed = append(l.Closed, Closed{Sockets: recorded.own(closed), From: polled, At: polled.Add(now.Sub(polled) / 2), Weight: 1})
			polled = now
		}
		l.At = time.Now()
		lister := sockdiag.Lister{Details: true}
		must(t, lister.Each(ctx, sockdiag.Established|sockdiag.CloseWait, func(s sockdiag.Socket) { l.Sockets = append(l.Sockets, s) }))
		l.Sockets = recorded.own(l.Sockets)
		recorded.Listings = append(recorded.Listings, l)
	}
	stop()
	clients.Wait()
	recorded.Outcomes = watch.outcomes
	return recorded
}

func (r trace) own(sockets []sockdiag.Socket) (own []sockdiag.Socket) {
	for _, s := range sockets {
		if s.Local == r.Server || s.Remote == r.Server {
			own = append(own, s)
		}
	}
	return own
}

// replay gives a Tracker that has seen every listing.
func (r trace) replay() *Tracker {
	tracker := New(method.DefaultSlow)
	tracker.ExpectNotices(true)
	for i, l := range r.Listings {
		tracker.Begin(l.At)
		tracker.AddListener(r.Server, false)
		for _, batch := range l.Closed {
			if i > 0 {
				tracker.AddClosed(batch)
			}
		}
		for _, s := range l.Sockets {
			if s.Local == r.Server {
				tracker.AddInbound(s)
			} else {
				tracker.AddOutbound(s, true)
			}
		}
		tracker.End(nil)
	}
	return tracker
}
