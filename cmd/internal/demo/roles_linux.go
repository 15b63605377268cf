package demo

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// firstInherited is the descriptor of the first of a command's ExtraFiles.
const firstInherited = 3

func init() {
	if len(os.Args) == 0 {
		return
	}
	switch os.Args[0] {
	case appRole:
		playApp(begin("demo-app"), os.Args[1:])
	case workerRole:
		rename("worker")
	case databaseRole:
		latency, _ := time.ParseDuration(os.Args[1])
		playDatabase(begin("demo-db"), latency)
	case clientsRole:
		count, _ := strconv.Atoi(os.Args[2])
		startClients(os.Args[1], count)
		<-begin("demo-clients").Done()
	default:
		return
	}
	os.Exit(0)
}

// rename names every thread, as the runtime has started some already.
func rename(name string) {
	threads, _ := filepath.Glob("/proc/self/task/*/comm")
	for _, thread := range threads {
		_ = os.WriteFile(thread, []byte(name), 0)
	}
}

// begin names this process and tells its parent that it is ready. The context ends when the demo does, even if that is killed.
func begin(name string) context.Context {
	rename(name)
	_, _ = os.Stdout.WriteString("\n")
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		// A blocking read would show as a thread that waits for a child.
		_ = syscall.SetNonblock(syscall.Stdin, true)
		_, _ = io.Copy(io.Discard, os.NewFile(uintptr(syscall.Stdin), "stdin"))
		stop()
	}()
	return ctx
}

func playApp(ctx context.Context, parts []string) {
	var tidying sync.WaitGroup
	for i, part := range parts {
		listener := firstInherited + i
		syscall.CloseOnExec(listener)
		switch name, peer, _ := strings.Cut(part, "="); name {
		case stuckPart:
			tidying.Go(func() { leaveZombies(ctx) })
		case queryingPart:
			serveFromDatabase(listener, peer, 1)
		case listingPart:
			serveFromDatabase(listener, peer, listedOrders)
		case loggingPart:
			serveAndLog(listener)
		}
	}
	<-ctx.Done()
	tidying.Wait()
}

// listen gives a blocking loopback listener, for another process to inherit.
func listen(backlog int) (socket *os.File, address *net.TCPAddr, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	socket, err = listener.File()
	if err != nil {
		return nil, nil, err
	}
	fd := int(socket.Fd())
	if err := errors.Join(syscall.SetNonblock(fd, false), syscall.Listen(fd, backlog)); err != nil {
		return nil, nil, errors.Join(err, socket.Close())
	}
	return socket, listener.Addr().(*net.TCPAddr), nil
}
