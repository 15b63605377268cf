// Package kubectl drives the user's own kubectl, with argument lists and never a shell.
package kubectl

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"podtriage/internal/safetext"
)

const (
	// callTimeout covers a slow API server and a credential plugin. kubectl itself would wait for ever.
	callTimeout = 30 * time.Second
	// listTimeout covers every pod of a large cluster.
	listTimeout = 10 * time.Minute
	// strayWait is how long a credential plugin may hold the pipes of a kubectl that has ended.
	strayWait = time.Second

	maxOutputBytes = 16 << 20 // etcd stores at most 1.5 MiB for an object
	maxErrorBytes  = 16 << 10
)

// Client runs kubectl against one cluster. Empty fields leave the choice to kubectl.
type Client struct {
	Kubeconfig, Context, Namespace string
}

// In returns a client for another namespace.
func (c Client) In(namespace string) Client {
	c.Namespace = cmp.Or(namespace, c.Namespace)
	return c
}

// Args puts the client's flags before a command's arguments.
func (c Client) Args(args ...string) []string {
	var flags []string
	for _, flag := range [][2]string{{"kubeconfig", c.Kubeconfig}, {"context", c.Context}, {"namespace", c.Namespace}} {
		if flag[1] != "" {
			flags = append(flags, "--"+flag[0]+"="+flag[1])
		}
	}
	// kubectl takes flags before the verb, but people expect them after it.
	return slices.Concat(args[:1], flags, args[1:])
}

// Line is the command as one would type it in a POSIX shell.
func (c Client) Line(args ...string) string {
	line := "kubectl"
	for _, arg := range c.Args(args...) {
		line += " " + safetext.ShellWord(arg)
	}
	return line
}

// Output runs a short command. Even with an error, it returns what the command printed.
func (c Client) Output(ctx context.Context, args ...string) (string, error) {
	out := &Tail{Limit: maxOutputBytes}
	err := c.Stream(ctx, callTimeout, func(r io.Reader) error {
		_, err := io.Copy(out, r)
		return err
	}, args...)
	return string(out.Bytes()), err
}

// Get decodes one object, named as TYPE/NAME.
func (c Client) Get(ctx context.Context, object string, into any) error {
	out, err := c.Output(ctx, "get", object, "--output=json")
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(out), into); err != nil {
		return fmt.Errorf("cannot read what kubectl gave for %s: %w", object, err)
	}
	return nil
}

// List hands the JSON of kubectl get to read.
func (c Client) List(ctx context.Context, read func(io.Reader) error, what ...string) error {
	// A cluster that does not answer must not take listTimeout to show. Any answer will do, even a refusal.
	if _, err := c.Output(ctx, "get", "--raw=/version"); KindOf(err) == Silent {
		return err
	}
	return c.Stream(ctx, listTimeout, read, ListArgs(what...)...)
}

// ListArgs are the arguments that List runs.
func ListArgs(what ...string) []string {
	return slices.Concat([]string{"get"}, what, []string{"--output=json"})
}

// Denied is true only when the cluster says that the user may not do this.
func (c Client) Denied(ctx context.Context, verb, object, subresource string) bool {
	out, _ := c.Output(ctx, "auth", "can-i", verb, object, "--subresource="+subresource)
	return strings.HasPrefix(out, "no")
}

// Stream hands a command's output to read as it comes. kubectl's own failure outranks read's.
func (c Client) Stream(ctx context.Context, timeout time.Duration, read func(io.Reader) error, args ...string) error {
	return c.stream(ctx, timeout, nil, read, args)
}

// Send gives a command its input, and returns its output, also with an error.
func (c Client) Send(ctx context.Context, timeout time.Duration, input io.Reader, args ...string) (out []byte, err error) {
	err = c.stream(ctx, timeout, input, func(r io.Reader) (err error) {
		out, err = io.ReadAll(io.LimitReader(r, maxOutputBytes))
		return err
	}, args)
	return out, err
}

func (c Client) stream(ctx context.Context, timeout time.Duration, input io.Reader, read func(io.Reader) error, args []string) error {
	timed, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reader, writer := io.Pipe()
	stderr := &Tail{Limit: maxErrorBytes}
	cmd := c.command(timed, args)
	cmd.Stdin = input
	cmd.Stdout = writer
	cmd.Stderr = stderr
	ended := make(chan error, 1)
	go func() {
		ended <- cmd.Run()
		_ = writer.Close()
	}()
	readErr := read(reader)
	cancel()
	_ = reader.Close()
	runErr, said := <-ended, string(stderr.Bytes())
	switch {
	case runErr == nil || errors.Is(runErr, exec.ErrWaitDelay):
		return readErr
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(timed.Err(), context.DeadlineExceeded):
		return timedOut(args[0], timeout, said)
	case readErr != nil && said == "":
		return readErr
	}
	return failure(args[0], runErr, said)
}

// OnTerminal gives the command our terminal.
func (c Client) OnTerminal(ctx context.Context, args ...string) error {
	stderr := &Tail{Limit: maxErrorBytes}
	cmd := c.command(ctx, args)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = stderr
	if err := cmd.Run(); err != nil {
		return failure(args[0], err, string(stderr.Bytes()))
	}
	return nil
}

func (c Client) command(ctx context.Context, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "kubectl", c.Args(overrideKuberc(args)...)...)
	cmd.WaitDelay = strayWait
	return cmd
}

// Tail keeps the last Limit bytes of what is written to it.
type Tail struct {
	Limit int
	data  []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if len(t.data) > 2*t.Limit {
		t.data = bytes.Clone(t.Bytes())
	}
	return len(p), nil
}

// Bytes returns what is kept.
func (t *Tail) Bytes() []byte { return t.data[max(len(t.data)-t.Limit, 0):] }
