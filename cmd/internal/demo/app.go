package demo

import (
	"errors"
	"os"
	"os/exec"

	"podtriage/internal/servicelinks"
)

const (
	ownBinary = "/proc/self/exe"
	// appRole is the argv[0] that makes this binary act as the demo's app. The other arguments name its parts.
	appRole = "podtriage-demo-app"
)

// app is the process that a run examines. There is only one, so each fault adds to it.
type app struct {
	services []servicelinks.Service
	// Each part is a way to misbehave, on the listener of the same index.
	parts     []string
	listeners []*os.File
}

func (s *Stage) addPart(part string, listener *os.File) {
	s.app.parts = append(s.app.parts, part)
	s.app.listeners = append(s.app.listeners, listener)
	s.onClose(func() { _ = listener.Close() })
}

// startApp starts the demo's app, if any fault needs one, and points the sensors at it.
func (s *Stage) startApp() error {
	if len(s.app.services)+len(s.app.parts) == 0 {
		return nil
	}
	process := role(appRole, s.app.parts...)
	process.ExtraFiles = s.app.listeners
	for _, service := range s.app.services {
		process.Env = append(process.Env, service.Variables()...)
	}
	if err := s.start(process); err != nil {
		return err
	}
	for _, listener := range s.app.listeners {
		_ = listener.Close() // or it would count as a socket of ours
	}
	s.Options.PID = process.Process.Pid
	return nil
}

func role(name string, args ...string) *exec.Cmd {
	return &exec.Cmd{Path: ownBinary, Args: append([]string{name}, args...), Env: []string{}}
}

// start runs a helper process, and waits for the byte that it writes when ready. The process exits when its input
// closes. Nothing reads the rest of its output.
func (s *Stage) start(process *exec.Cmd) error {
	hold, holdErr := process.StdinPipe()
	ready, readyErr := process.StdoutPipe()
	if err := errors.Join(holdErr, readyErr); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	s.onClose(func() {
		_ = hold.Close()
		_ = process.Wait()
	})
	_, err := ready.Read(make([]byte, 1))
	return err
}
