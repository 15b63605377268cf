package waits

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
	"time"
)

// A talk is one way in which clients and a server use TCP. Its messages have the sizes and the order of the real ones.
type talk struct {
	clients int
	// pause is a client's longest rest between two requests. With none it asks again at once, as a load generator or a
	// used-up pool does.
	pause time.Duration
	// latencies are drawn from at random. A client gives up after patience.
	latencies []time.Duration
	shape
	reconnects bool
	tls        tlsLibrary
	// answersLeavers makes the server write an error when a client leaves, as one does that cancels its handler.
	answersLeavers bool
}

const patience = 1500 * time.Millisecond

type tlsLibrary int

const (
	noTLS tlsLibrary = iota
	// goTLS sends its session ticket within the handshake, and openSSL after it, when the first request may be there.
	goTLS
	openSSL
)

const clientHello, serverHello, finished, ticket, closeNotify = 517, 2200, 80, 287, 24

// outcome is one request, by the client's own stopwatch.
type outcome struct {
	Start, End time.Time
	GaveUp     bool
}

// stopwatch collects the outcomes of all clients.
type stopwatch struct {
	mu       sync.Mutex
	outcomes []outcome
}

// ethernetSegments makes loopback cut messages up as a network does.
func ethernetSegments(_, _ string, conn syscall.RawConn) (err error) {
	_ = conn.Control(func(fd uintptr) { err = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_MAXSEG, 1460) })
	return err
}

func write(conn net.Conn, sizes ...int) {
	for _, size := range sizes {
		_, _ = conn.Write(make([]byte, size))
	}
}

func read(conn net.Conn, sizes ...int) (err error) {
	for _, size := range sizes {
		if _, err = io.ReadFull(conn, make([]byte, size)); err != nil {
			break
		}
	}
	return err
}

func (k talk) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go k.answerAll(conn)
	}
}

func (k talk) answerAll(conn net.Conn) {
	defer conn.Close()
	if k.tls != noTLS {
		_ = read(conn, clientHello)
		write(conn, serverHello)
		_ = read(conn, finished)
	}
	if k.tls == openSSL {
		write(conn, ticket, ticket)
	}
	for read(conn, k.request...) == nil {
		latency := k.latencies[rand.IntN(len(k.latencies))]
		if latency > patience && k.answersLeavers {
			_, _ = io.Copy(io.Discard, conn)
		} else {
			time.Sleep(latency)
		}
		write(conn, k.answer...)
	}
}

func (k talk) dial(address string) net.Conn {
	conn, err := (&net.Dialer{Control: ethernetSegments}).Dial("tcp", address)
	if err != nil {
		panic(err)
	}
	if k.tls != noTLS {
		write(conn, clientHello)
		_ = read(conn, serverHello)
		write(conn, finished)
	}
	return conn
}

// ask is one client.
func (k talk) ask(ctx context.Context, address string, watch *stopwatch) {
	var conn net.Conn
	for time.Sleep(rand.N(time.Second)); ctx.Err() == nil; time.Sleep(rand.N(k.pause + 1)) {
		expected := k.answer
		if conn == nil {
			conn = k.dial(address)
			if k.tls == openSSL {
				expected = append([]int{ticket, ticket}, k.answer...)
			}
		}
		start := time.Now()
		_ = conn.SetReadDeadline(start.Add(patience))
		write(conn, k.request...)
		gaveUp := read(conn, expected...) != nil
		watch.mu.Lock()
		watch.outcomes = append(watch.outcomes, outcome{start, time.Now(), gaveUp})
		watch.mu.Unlock()
		if gaveUp || k.reconnects {
			if k.tls != noTLS {
				write(conn, closeNotify)
			}
			conn.Close()
			conn = nil
		}
	}
}
