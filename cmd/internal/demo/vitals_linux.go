package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"podtriage/probes/record"
)

const (
	// The first arguments that make this binary play the stuck app, and one of its children.
	stuckName  = "podtriage-demo-stuck"
	workerName = "podtriage-demo-worker"

	stuckBacklog = 2
	// stuckPace is that of the clients and of the children. maxStuckWorkers bounds the zombies.
	stuckPace       = 400 * time.Millisecond
	maxStuckWorkers = 60
)

func init() {
	switch {
	case len(os.Args) != 1:
	case os.Args[0] == workerName:
		_ = os.WriteFile("/proc/self/comm", []byte("worker"), 0)
		os.Exit(0)
	case os.Args[0] == stuckName:
		playStuckApp()
		os.Exit(0)
	}
}

func vitalsFaults() []Fault {
	return []Fault{{
		Name: "app", Story: "a process that neither accepts its clients nor reaps its children",
		probes: []record.Probe{record.ProbeVitals}, stage: stageStuckApp,
	}}
}

// playStuckApp holds the listener that it inherited, and ends when the demo does.
func playStuckApp() {
	_ = os.WriteFile("/proc/self/comm", []byte("demo-app"), 0)
	_, _ = os.Stdout.WriteString("\n")
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	var workers []*exec.Cmd
	everyPace(ctx, func() {
		worker := &exec.Cmd{Path: "/proc/self/exe", Args: []string{workerName}, Env: []string{}}
		if len(workers) == maxStuckWorkers {
			return
		}
		if err := worker.Start(); err == nil {
			workers = append(workers, worker)
		}
	})
	for _, worker := range workers {
		_ = worker.Wait()
	}
}

func everyPace(ctx context.Context, do func()) {
	for {
		do()
		select {
		case <-ctx.Done():
			return
		case <-time.After(stuckPace):
		}
	}
}

func stageStuckApp(s *Stage) error {
	listener, address, err := shortListener()
	if err != nil {
		return err
	}
	defer listener.Close()
	app := &exec.Cmd{Path: "/proc/self/exe", Args: []string{stuckName}, Env: []string{}, ExtraFiles: []*os.File{listener}}
	// A run has one app, so this one takes on the environment of any that is staged already.
	if environ, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", s.Options.PID)); err == nil {
		app.Env = strings.FieldsFunc(string(environ), func(r rune) bool { return r == 0 })
	}
	if err := s.startApp(app); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	s.onClose(stop)
	go everyPace(ctx, func() {
		go func() {
			client := net.Dialer{Timeout: 2 * time.Second}
			if conn, err := client.DialContext(ctx, "tcp4", address); err == nil {
				_ = conn.Close() // it keeps its place in the queue
			}
		}()
	})
	return nil
}

func shortListener() (socket *os.File, address string, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, "", err
	}
	defer listener.Close()
	socket, err = listener.File()
	if err != nil {
		return nil, "", err
	}
	if err := syscall.Listen(int(socket.Fd()), stuckBacklog); err != nil {
		return nil, "", errors.Join(err, socket.Close())
	}
	return socket, listener.Addr().String(), nil
}

// startApp starts a process that writes a byte when it is ready and ends when its input does, and
// points the probes at it.
func (s *Stage) startApp(app *exec.Cmd) error {
	hold, holdErr := app.StdinPipe()
	ready, readyErr := app.StdoutPipe()
	if err := errors.Join(holdErr, readyErr); err != nil {
		return err
	}
	if err := app.Start(); err != nil {
		return err
	}
	s.onClose(func() {
		_ = hold.Close()
		_ = app.Wait()
	})
	s.Options.PID = app.Process.Pid
	_, err := ready.Read(make([]byte, 1))
	return err
}
