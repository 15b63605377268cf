package incidents

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"path"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"podtriage/test/testlab"
)

// What the apps depend on, beyond the router. The programs in testdata know these ports.
const (
	api       = testlab.ServerIP + ":7000" // HTTP/1 and HTTP/2: answers /MILLISECONDS after that time
	database  = testlab.ServerIP + ":7001" // answers a line of milliseconds after that time
	collector = testlab.ServerIP + ":7002" // reads everything, and never answers
	broker    = testlab.ServerIP + ":7003" // accepts, and never reads
	cache     = testlab.ServerIP + ":7004" // closes a connection that is idle for a second
	secureAPI = testlab.ServerIP + ":7005" // server.js over TLS, once startSecureAPI has run

	billingName = "billing.shop.svc.cluster.local."
)

// The database answers these queries in two writes: with Nagle's algorithm on, and with it off.
const inParts, inPartsNoDelay = "in-parts", "in-parts-no-delay"

type peers struct {
	collected atomic.Int64 // the lines that the collector has read
}

func startPeers(t *testing.T, host *testlab.Namespace) *peers {
	p := &peers{}
	serveAPI(t, host.Listen(t, api))
	go serve(host.Listen(t, database), answerQueries)
	go serve(host.Listen(t, collector), p.collect)
	go serve(host.Listen(t, broker), func(net.Conn) { <-t.Context().Done() })
	go serve(host.Listen(t, cache), func(net.Conn) { time.Sleep(time.Second) })
	return p
}

func serve(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}

func serveAPI(t *testing.T, listener net.Listener) {
	server := &http.Server{Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("early-headers") {
			_ = http.NewResponseController(w).Flush()
		}
		sleepMilliseconds(path.Base(r.URL.Path))
		_, _ = io.WriteString(w, "ok")
	})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
}

func answerQueries(conn net.Conn) {
	for queries := bufio.NewScanner(conn); queries.Scan(); {
		answer := []string{"ok\n"}
		if query := queries.Text(); query == inParts || query == inPartsNoDelay {
			answer = []string{"ok", "\n"}
			_ = conn.(*net.TCPConn).SetNoDelay(query == inPartsNoDelay)
		}
		sleepMilliseconds(queries.Text())
		for _, part := range answer {
			_, _ = io.WriteString(conn, part)
		}
	}
}

func (p *peers) collect(conn net.Conn) {
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		p.collected.Add(1)
	}
}

func sleepMilliseconds(number string) {
	count, _ := strconv.Atoi(number) // none for anything else
	time.Sleep(time.Duration(count) * time.Millisecond)
}
