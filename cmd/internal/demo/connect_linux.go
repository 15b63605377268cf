package demo

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/probes/record"
)

// The listener's queue is full for a twentieth of the time. The period is no
// whole number of seconds, so a retransmitted SYN finds room.
const (
	queueFullFor = 70 * time.Millisecond
	queueFreeFor = 1330 * time.Millisecond
)

func connectFaults() []Fault {
	return []Fault{{
		Name: "syn-loss", Story: "a loopback listener that loses SYNs to a full accept queue",
		sensors:   []record.Sensor{record.SensorConnect},
		byDefault: true, stage: stageSYNLoss,
	}}
}

func stageSYNLoss(s *Stage) error {
	listener, err := openTCPSocket()
	if err != nil {
		return err
	}
	s.onClose(func() { _ = unix.Close(listener) })
	address := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}
	if err := unix.Bind(listener, address); err != nil {
		return os.NewSyscallError("bind", err)
	}
	// With a backlog of 0, one waiting connection fills the queue.
	if err := unix.Listen(listener, 0); err != nil {
		return os.NewSyscallError("listen", err)
	}
	bound, err := unix.Getsockname(listener)
	if err != nil {
		return os.NewSyscallError("getsockname", err)
	}
	address.Port = bound.(*unix.SockaddrInet4).Port
	s.Options.Targets = append(s.Options.Targets, fmt.Sprintf("127.0.0.1:%d", address.Port))

	ctx, cancel := context.WithCancel(context.Background())
	var filling sync.WaitGroup
	filling.Go(func() {
		for sleepWhileOpen(ctx, queueFreeFor/2) {
			fillQueue(ctx, listener, address)
			sleepWhileOpen(ctx, queueFreeFor/2)
		}
	})
	s.onClose(func() {
		cancel()
		filling.Wait()
	})
	return nil
}

// fillQueue leaves a connection unaccepted for a moment. Should that fail, the
// demo says that it missed the fault.
func fillQueue(ctx context.Context, listener int, address unix.Sockaddr) {
	filler, err := openTCPSocket()
	if err != nil {
		return
	}
	defer unix.Close(filler)
	_ = unix.Connect(filler, address) // completes in the background
	sleepWhileOpen(ctx, queueFullFor)
	for {
		accepted, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
		if err != nil {
			return
		}
		_ = unix.Close(accepted)
	}
}

func openTCPSocket() (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	return fd, os.NewSyscallError("socket", err)
}

// sleepWhileOpen sleeps, and returns false if the stage was closed meanwhile.
func sleepWhileOpen(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
