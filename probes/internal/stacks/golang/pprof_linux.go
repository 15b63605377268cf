package golang

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"podtriage/probes/internal/kernel/owntraffic"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/kernel/sockdiag"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

const (
	// pprofHandler is in every program that can serve a profile. No other program is sent a request.
	pprofHandler = "net/http/pprof.handler.ServeHTTP"
	// pprofPath asks for grouped stacks. With debug=2 the app would stop for as long as the dump takes, and print arguments.
	pprofPath = "/debug/pprof/goroutine?debug=1"
	// pprofPort is the customary one, which is tried first.
	pprofPort = 6060

	maxProfiles    = 10
	maxListeners   = 4
	maxOpenFiles   = 512 // a server opens its listeners first
	profileTimeout = time.Second
)

// pprofReader asks the app for its goroutine profile.
type pprofReader struct {
	info    reader.Info
	address netip.AddrPort
}

// openPprof tries the process's own listeners once each, and gives nil if none serves the profile.
func openPprof(ctx context.Context, p program, process procfs.Process) reader.Reader {
	info := reader.Info{
		Runtime: record.RuntimeGo, Version: p.version, Module: p.module,
		Method: record.StacksFromPprof, MaxSamples: maxProfiles,
	}
	for _, address := range listeners(ctx, process) {
		r := &pprofReader{info: info, address: address}
		if _, err := r.Sample(ctx, nil); err == nil {
			return r
		}
	}
	return nil
}

func listeners(ctx context.Context, process procfs.Process) []netip.AddrPort {
	held := map[uint32]bool{}
	_ = process.AddSockets(held, maxOpenFiles) // those that it did read are still the process's
	var found []netip.AddrPort
	_ = new(sockdiag.Lister).Each(ctx, sockdiag.Listen, func(s sockdiag.Socket) { // likewise
		switch {
		case !held[s.Inode]:
		case s.Local.Port() == pprofPort:
			found = slices.Insert(found, 0, reachable(s.Local))
		default:
			found = append(found, reachable(s.Local))
		}
	})
	return found[:min(len(found), maxListeners)]
}

// reachable takes IPv4's loopback for any wildcard, as a Go listener on ":port" serves both families.
func reachable(listener netip.AddrPort) netip.AddrPort {
	if listener.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), listener.Port())
	}
	return listener
}

func (r *pprofReader) Info() reader.Info { return r.info }

func (r *pprofReader) Close() {}

func (r *pprofReader) Sample(ctx context.Context, _ map[int]reader.OSThread) (reader.Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, profileTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+r.address.String()+pprofPath, nil)
	if err != nil {
		return reader.Sample{}, err
	}
	request.Header.Set("User-Agent", "podtriage")
	// A bare transport uses no proxy and follows no redirect.
	transport := http.Transport{DialContext: r.dial, DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return reader.Sample{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return reader.Sample{}, errors.New(http.StatusText(response.StatusCode))
	}
	return parseProfile(response.Body)
}

func (r *pprofReader) dial(ctx context.Context, network, address string) (net.Conn, error) {
	owntraffic.Connecting(r.address, false)
	owntraffic.Started()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		owntraffic.Failed()
	}
	return conn, err
}
