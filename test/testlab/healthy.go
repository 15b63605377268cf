//go:build linux

package testlab

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"podtriage/internal/dnsstage"
	"podtriage/internal/servicelinks"
)

// A HealthyPod has all that a default run looks at, and nothing wrong with any of it:
// an idle app, 20 Services, an API Service, a resolver, and two targets beyond a router.
type HealthyPod struct {
	*Pod
	Network     *Network
	Env         []string // the app's, and each debug container's
	Target, URL string

	lookupDelay atomic.Int64
}

// NewHealthyPod needs Isolate.
func NewHealthyPod(t testing.TB) *HealthyPod {
	t.Helper()
	h := NewVacantPod(t)
	h.Pod = NewPod(t, Command{Program: "sleep", Args: []string{"3600"}, Env: h.Env, Net: h.Network.Client})
	Eventually(t, "the app to start", func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", h.Init.PID))
		return strings.Contains(string(stat), "(sleep) S")
	})
	return h
}

// NewVacantPod is a [HealthyPod] without its app, for a test that sets Pod itself.
// Its resolver also knows the given names, which end in a dot.
func NewVacantPod(t testing.TB, names ...string) *HealthyPod {
	t.Helper()
	network := NewNetwork(t)
	h := &HealthyPod{Network: network, Env: []string{Path}, Target: ServerIP + ":5432", URL: "http://" + ServerIP + ":8080/healthz"}
	for i := range 20 {
		service := servicelinks.Service{
			Name: fmt.Sprint("svc-", i), ClusterIP: ServerIP, Ports: []servicelinks.Port{{Name: "https", Number: 443}},
		}
		if i == 0 {
			service.Name = "kubernetes"
		}
		h.Env = append(h.Env, service.Variables()...)
	}
	network.Server.Accept(t, ":443")
	network.Server.Accept(t, ":5432")
	ServeHTTP(t, network.Server.Listen(t, ":8080"), func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	udp, _ := network.Server.ListenPacket(t, ServerIP+":53").(*net.UDPConn)
	zone := dnsstage.Zone(append([]string{"kubernetes.default.svc.cluster.local."}, names...)...)
	resolver := dnsstage.Serve(udp, nil, func(q dnsstage.Query) dnsstage.Reply {
		reply := zone(q)
		if slices.Contains(names, q.Name) {
			reply.Delay = time.Duration(h.lookupDelay.Load())
		}
		return reply
	})
	t.Cleanup(resolver.Close)
	network.Client.SetResolvConf("search shop.svc.cluster.local svc.cluster.local cluster.local\nnameserver " +
		ServerIP + "\noptions ndots:5\n")
	return h
}

// DelayLookups makes the resolver slow to answer for the names that [NewVacantPod] was given.
func (h *HealthyPod) DelayLookups(delay time.Duration) { h.lookupDelay.Store(int64(delay)) }

// Debug is podtriage as kubectl debug would start it in this pod.
func (h *HealthyPod) Debug(args ...string) Command {
	return Command{Pod: h.Pod, Env: h.Env, Args: args}
}

// ServeHTTP answers on the listener until the test ends.
func ServeHTTP(t testing.TB, listener net.Listener, handler http.HandlerFunc) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
}
