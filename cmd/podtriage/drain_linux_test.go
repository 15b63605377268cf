package main

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"podtriage/test/testlab"
)

func pipe(t *testing.T) (reader, writer *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return reader, writer
}

func TestAContainersCommandOutlivesItsUnreadOutput(t *testing.T) {
	for _, script := range []string{`exec "$0" version`, `"$0" version; exit`} {
		reader, writer := pipe(t)
		cmd := exec.Command(testlab.NeedTool(t, "sh"), "-c", script, testlab.Podtriage(t))
		cmd.Env, cmd.Stdout, cmd.SysProcAttr = []string{"KUBERNETES_SERVICE_HOST=127.0.0.1"}, writer, &syscall.SysProcAttr{Setsid: true}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		writer.Close()
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		if _, err := reader.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		select {
		case <-ended:
			t.Fatalf("%s: it ended with its output unread", script)
		case <-time.After(2 * logGrace):
		}
		_, _ = io.Copy(io.Discard, reader)
		if err := <-ended; err != nil {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestDrainGivesUp(t *testing.T) {
	reader, writer := pipe(t)
	fd := int(writer.Fd())
	if !drain(fd, time.Hour) {
		t.Error("an empty pipe is not drained")
	}
	_, _ = writer.WriteString("unread")
	if drain(fd, 20*time.Millisecond) {
		t.Error("a stalled reader has drained it")
	}
	reader.Close()
	if drain(fd, time.Hour) {
		t.Error("a reader that is gone has drained it")
	}
}
