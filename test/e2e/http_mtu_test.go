//go:build linux

package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

// httpNarrowPath has a router that carries 1,400 bytes to one side, between hosts that both believe in 1,500.
func httpNarrowPath(t *testing.T, towards string, tellsSender bool) *testlab.Network {
	t.Helper()
	lab := testlab.NewNetwork(t)
	for _, ip := range map[string][]string{"client": {testlab.ClientIP, testlab.ClientIP6}, "server": {testlab.ServerIP, testlab.ServerIP6}}[towards] {
		lab.Router.Exec(t, "ip", "route", "add", ip, "dev", towards, "mtu", "lock", strconv.Itoa(httpNarrowMTU))
	}
	if !tellsSender {
		lab.Router.Filter(t, "output", "icmp type destination-unreachable drop", "icmpv6 type packet-too-big drop")
	}
	awaitSickApp(t, testlab.Start(t, sickApp(t, lab.Server, "-serve", ":8000")))
	return lab
}

const (
	httpNarrowMTU = 1400
	httpSmallURL  = "http://" + testlab.ServerIP + ":8000/"
	httpLargeURL  = httpSmallURL + "endless"
)

func TestMTUBlackHole(t *testing.T) {
	testlab.Slow(t)
	t.Parallel()
	for name, test := range map[string]struct{ towards, url, text string }{
		"large reply":        {"client", httpLargeURL, "from the server"},
		"large reply, IPv6":  {"client", "http://[" + testlab.ServerIP6 + "]:8000/endless", "from the server"},
		"only large request": {"server", httpSmallURL, "to the server"},
	} {
		t.Run(name, func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			rep, _ := httpReplay(t, httpNarrowPath(t, test.towards, false).Client, "", test.url)
			hole := rep.Want(t, "http.mtu", test.url, report.Critical)
			httpWantText(t, hole, test.text)
			rep.WantDiagnosis(t, "mtu", test.url)
			// A loaded machine may end the search early, but never with bounds that are wrong.
			if passes, stalls := hole.Figures["passes_bytes"], hole.Figures["stalls_bytes"]; passes > httpNarrowMTU || stalls <= httpNarrowMTU {
				t.Errorf("passes %v and stalls %v, but the path carries %d", passes, stalls, httpNarrowMTU)
			}
			t.Log(hole.Summary)
		})
	}
}

func TestMTUBlackHoleInTheTLSHandshake(t *testing.T) {
	testlab.Slow(t)
	testlab.Parallel(t)
	if !testlab.Isolate(t) {
		return
	}
	lab := httpNarrowPath(t, "client", false)
	server := &httptest.Server{Listener: lab.Server.Listen(t, ":443"), Config: &http.Server{
		Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), ErrorLog: log.New(io.Discard, "", 0),
	}}
	server.StartTLS()
	const url = "https://" + testlab.ServerIP + "/"
	rep, _ := httpReplay(t, lab.Client, "", url)
	rep.Want(t, "http.mtu", url, report.Critical)
	httpWantText(t, rep.Want(t, "http.probe", url, report.Critical), "full-size packets are lost")
}

func TestNarrowPathThatSaysSoIsNoBlackHole(t *testing.T) {
	t.Parallel()
	for _, towards := range []string{"client", "server"} {
		t.Run(towards, func(t *testing.T) {
			testlab.Parallel(t)
			if !testlab.Isolate(t) {
				return
			}
			rep, _ := httpReplay(t, httpNarrowPath(t, towards, true).Client, "", httpLargeURL, httpSmallURL, "-t", "5s")
			rep.WantNoAlarm(t)
			rep.Want(t, "http.mtu", httpLargeURL, report.OK)
			rep.Want(t, "http.mtu", httpSmallURL, report.Info)
		})
	}
}
