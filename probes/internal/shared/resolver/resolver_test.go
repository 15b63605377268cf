package resolver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"podtriage/internal/dnsstage"
)

// staged returns a resolver with a pod's search list and a loopback server for each handler.
func staged(t *testing.T, handlers ...dnsstage.Handler) (*Resolver, *dnsstage.Server) {
	t.Helper()
	r := &Resolver{Config: ParseConfig(podConfig)}
	r.Config.Servers = nil
	var first *dnsstage.Server
	for _, handler := range handlers {
		server, err := dnsstage.Start(handler)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Close)
		r.Config.Servers = append(r.Config.Servers, server.Addr())
		if first == nil {
			first = server
		}
	}
	return r, first
}

func always(reply dnsstage.Reply) dnsstage.Handler {
	return func(dnsstage.Query) dnsstage.Reply { return reply }
}

func TestResolve(t *testing.T) {
	zone := dnsstage.Zone("db.example.com.")
	seen := map[string]bool{}
	for name, test := range map[string]struct {
		handlers []dnsstage.Handler
		want     string
	}{
		"healthy":      {[]dnsstage.Handler{zone}, "[192.0.2.1]"},
		"no such name": {[]dnsstage.Handler{dnsstage.Zone()}, "NXDOMAIN"},
		"no address":   {[]dnsstage.Handler{always(dnsstage.Reply{})}, "has no address"},
		"SERVFAIL":     {[]dnsstage.Handler{always(dnsstage.Reply{Rcode: dnsstage.ServFail})}, "SERVFAIL from 127.0.0.1"},
		"silence":      {[]dnsstage.Handler{always(dnsstage.Reply{Drop: true})}, "no reply from 127.0.0.1"},
		"dead first":   {[]dnsstage.Handler{always(dnsstage.Reply{Drop: true}), zone}, "[192.0.2.1]"},
		"refusing one": {[]dnsstage.Handler{always(dnsstage.Reply{Rcode: dnsstage.Refused}), zone}, "[192.0.2.1]"},
		"each A query lost once": {[]dnsstage.Handler{func(q dnsstage.Query) dnsstage.Reply {
			reply := zone(q)
			if !q.AAAA {
				reply.Drop, seen[q.Name] = !seen[q.Name], true
			}
			return reply
		}}, "[192.0.2.1]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, _ := staged(t, test.handlers...)
			addrs, err := r.Resolve(t.Context(), "db.example.com", AnyFamily)
			if got := fmt.Sprint(addrs, err); !strings.Contains(got, test.want) {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestLocalNamesNeedNoQuery(t *testing.T) {
	r, server := staged(t, dnsstage.Zone())
	r.HostsPath = filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(r.HostsPath, []byte("# 127.0.0.9 db\n127.0.0.7 other DB\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for host, want := range map[string]string{"db": "127.0.0.7", "127.0.0.8": "127.0.0.8", "localhost": "127.0.0.1"} {
		if addrs, err := r.Resolve(t.Context(), host, IPv4); err != nil || len(addrs) != 1 || addrs[0].String() != want {
			t.Errorf("%s: got %v, %v; want %s", host, addrs, err, want)
		}
	}
	for _, host := range []string{"127.0.0.8", "a..b", "a\x1b[0m", ""} {
		if addrs, err := r.Resolve(t.Context(), host, IPv6); err == nil {
			t.Errorf("%q: got %v, want an error", host, addrs)
		}
	}
	if log := server.TakeLog(); len(log) > 0 {
		t.Errorf("the server was asked: %v", log)
	}
}

func TestSlowReplyIsNotLost(t *testing.T) {
	t.Parallel()
	first := true
	r, _ := staged(t, func(q dnsstage.Query) dnsstage.Reply {
		reply := dnsstage.Zone("db.")(q)
		if first {
			reply.Delay, first = 2*resendAfter[0], false
		}
		return reply
	})
	l := r.Lookup(t.Context(), "db.", IPv4)
	l.Wait()
	if q := l.Queries()[0]; q.Outcome != Answered || q.Took < 2*resendAfter[0] {
		t.Errorf("the first query: %+v", q)
	}
}

func TestCancelledWaitIsNotLoss(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, _ := staged(t, func(dnsstage.Query) dnsstage.Reply {
		cancel()
		return dnsstage.Reply{Drop: true}
	})
	queries := Exchange{Server: r.Config.Servers[0], Name: "db.", Types: []Type{A, AAAA}, Timeout: time.Hour}.Do(ctx)
	if len(queries) != 2 || queries[0].Outcome != Pending || queries[1].Outcome != Pending {
		t.Errorf("got %+v", queries)
	}
}
