package demo

import (
	"context"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

const (
	// The database and the clients are processes of their own, as podtriage leaves its own traffic out.
	databaseRole = "podtriage-demo-db"
	clientsRole  = "podtriage-demo-clients"

	queryingPart = "query"
	listingPart  = "list"
	loggingPart  = "log"

	// Each client waits for its answer, so the queue is bounded however long the screen stays open.
	stagedWorkers = 4
	stagedClients = 16
	stagedBacklog = 128
	clientPause   = 70 * time.Millisecond
	queryTime     = 2 * time.Second
	// A page that lists orders makes one quick query for each. Its few clients never queue.
	listedOrders   = 40
	listingClients = 2
	quickQueryTime = 10 * time.Millisecond
	// renderTime separates an answer from the next query by more than a tick of the kernel's clock.
	renderTime = 20 * time.Millisecond
	// logEntryBytes is so large that a pipe is full within a few requests.
	logEntryBytes = 64 << 10
)

func waitFaults() []Fault {
	return []Fault{{
		Name: "round-trips", Story: "a server that makes 40 queries, one after another, for each request", byDefault: true,
		sensors: []record.Sensor{record.SensorApp}, cause: report.CauseRoundTrips,
		stage: func(s *Stage) error {
			return s.addServerWithDatabase(listingPart, "orders-db", quickQueryTime, listingClients)
		},
	}, {
		Name: "dependency", Story: "a server whose 4 workers all wait for a slow database",
		sensors: []record.Sensor{record.SensorApp}, cause: report.CauseSlowDependency,
		stage: func(s *Stage) error { return s.addServerWithDatabase(queryingPart, "db", queryTime, stagedClients) },
	}, {
		Name: "log-pipe", Story: "a server that logs each request to a pipe that nobody reads",
		sensors: []record.Sensor{record.SensorApp}, cause: report.CauseLogPipe,
		stage: func(s *Stage) error { return s.addServer(loggingPart, stagedClients) },
	}}
}

// addServerWithDatabase is addServer with a database behind it, which the app knows as a Service.
func (s *Stage) addServerWithDatabase(part, service string, latency time.Duration, clients int) error {
	listener, address, err := listen(stagedBacklog)
	if err != nil {
		return err
	}
	defer listener.Close()
	database := role(databaseRole, latency.String())
	database.ExtraFiles = []*os.File{listener}
	if err := s.start(database); err != nil {
		return err
	}
	s.app.services = append(s.app.services, servicelinks.Service{
		Name: service, ClusterIP: address.IP.String(), Ports: []servicelinks.Port{{Name: "sql", Number: address.Port}},
	})
	return s.addServer(part+"="+address.String(), clients)
}

// addServer gives the app a listener, and the listener its clients.
func (s *Stage) addServer(part string, clients int) error {
	listener, address, err := listen(stagedBacklog)
	if err != nil {
		return err
	}
	s.addPart(part, listener)
	return s.start(role(clientsRole, address.String(), strconv.Itoa(clients)))
}

// serve takes one connection at a time, and answers each byte of it after some work.
// It blocks in the kernel, as the worker of a classic server does.
func serve(listener int, work func()) {
	for {
		fd, _, err := syscall.Accept4(listener, syscall.SOCK_CLOEXEC)
		if err != nil {
			return
		}
		conn := os.NewFile(uintptr(fd), "client")
		message := make([]byte, 1)
		for {
			if _, err := conn.Read(message); err != nil {
				break
			}
			work()
			_, _ = conn.Write(message)
		}
		_ = conn.Close()
	}
}

// ask sends a request and waits for its answer.
func ask(conn io.ReadWriter) {
	message := []byte{'?'}
	_, _ = conn.Write(message)
	_, _ = conn.Read(message)
}

func serveFromDatabase(listener int, address string, queries int) {
	for range stagedWorkers {
		// Should this fail, the demo says that it missed the fault.
		if database, err := net.Dial("tcp4", address); err == nil {
			go serve(listener, func() {
				for range queries {
					ask(database)
				}
				time.Sleep(renderTime)
			})
		}
	}
}

func serveAndLog(listener int) {
	entry := []byte(strings.Repeat(".", logEntryBytes) + "\n")
	for range stagedWorkers {
		// os.Stdout has a lock, which would keep all workers but one out of the kernel.
		go serve(listener, func() { _, _ = syscall.Write(syscall.Stdout, entry) })
	}
}

func playDatabase(ctx context.Context, latency time.Duration) {
	for range stagedWorkers {
		go serve(firstInherited, func() { time.Sleep(latency) })
	}
	<-ctx.Done()
}

// startClients returns once each has connected, so that the fault stands from the first sample.
func startClients(address string, count int) {
	var connected sync.WaitGroup
	connected.Add(count)
	for range count {
		tried := sync.OnceFunc(connected.Done)
		go func() {
			for {
				conn, err := net.Dial("tcp4", address)
				tried()
				if err == nil {
					ask(conn)
					_ = conn.Close()
				}
				time.Sleep(clientPause)
			}
		}()
	}
	connected.Wait()
}
