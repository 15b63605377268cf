// Package input reads the files that a user names, where "-" is standard input.
package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	// A debug container's standard input never closes, so there a pause of silenceIsEnd counts as its end.
	firstByteWait = 30 * time.Second // for kubectl to attach
	silenceIsEnd  = 2 * time.Second
)

// Name is what messages call the file.
func Name(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}

// Open opens a file for streaming. Reading standard input stops when ctx ends.
func Open(ctx context.Context, path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(newWatchedReader(ctx, os.Stdin, inDebugContainer())), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, describe(path, err)
	}
	return file, nil
}

// Read reads a whole file of at most limit bytes.
func Read(ctx context.Context, path string, limit int) ([]byte, error) {
	file, err := Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, describe(path, err)
	}
	if len(data) > limit {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", Name(path), limit>>20)
	}
	return data, nil
}

func describe(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", Name(path), err)
}

// inDebugContainer reports whether the container runtime started us directly, and so holds our input open. That
// excludes a shell's pipeline, where a pause only means a slow writer.
func inDebugContainer() bool {
	return os.Getenv("KUBERNETES_SERVICE_HOST") != "" && os.Getppid() == 0
}

type chunk struct {
	data []byte
	err  error
}

// watchedReader reads in the background, since a read of standard input cannot be interrupted.
type watchedReader struct {
	ctx          context.Context
	chunks       chan chunk
	pending      chunk
	endOnSilence bool
	started      bool
}

func newWatchedReader(ctx context.Context, from io.Reader, endOnSilence bool) *watchedReader {
	r := &watchedReader{ctx: ctx, chunks: make(chan chunk, 1), endOnSilence: endOnSilence}
	go func() {
		for err := error(nil); err == nil; {
			buffer := make([]byte, 64<<10)
			var n int
			n, err = from.Read(buffer)
			r.chunks <- chunk{buffer[:n], err}
		}
	}()
	return r
}

func (r *watchedReader) Read(into []byte) (int, error) {
	for len(r.pending.data) == 0 {
		if r.pending.err != nil {
			return 0, r.pending.err
		}
		r.pending = r.next()
	}
	n := copy(into, r.pending.data)
	r.pending.data = r.pending.data[n:]
	return n, nil
}

func (r *watchedReader) next() chunk {
	var silence <-chan time.Time
	atSilence := io.EOF
	if r.endOnSilence && r.started {
		silence = time.After(silenceIsEnd)
	} else if r.endOnSilence {
		silence = time.After(firstByteWait)
		atSilence = fmt.Errorf("nothing arrived in %v; pipe the file into kubectl debug -i", firstByteWait)
	}
	select {
	case next := <-r.chunks:
		r.started = true
		return next
	case <-silence:
		return chunk{err: atSilence}
	case <-r.ctx.Done():
		return chunk{err: errors.New("interrupted")}
	}
}
