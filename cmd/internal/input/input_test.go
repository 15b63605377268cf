package input

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// slowWriter sends one piece, and ends a minute later.
func slowWriter() io.Reader {
	r, w := io.Pipe()
	go func() {
		_, _ = io.WriteString(w, "first")
		time.Sleep(time.Minute)
		_ = w.CloseWithError(io.EOF)
	}()
	return r
}

func TestSilenceEndsInputOnlyInADebugContainer(t *testing.T) {
	for inDebugContainer, want := range map[bool]time.Duration{true: silenceIsEnd, false: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			data, err := io.ReadAll(newWatchedReader(t.Context(), slowWriter(), inDebugContainer))
			if took := time.Since(start); err != nil || string(data) != "first" || took != want {
				t.Errorf("read %q, %v in %v; want it in %v", data, err, took, want)
			}
			time.Sleep(2 * time.Minute)
		})
	}
}

func TestInputThatNeverComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w := io.Pipe()
		defer func() { _ = w.Close() }()
		if _, err := io.ReadAll(newWatchedReader(t.Context(), r, true)); err == nil || !strings.Contains(err.Error(), "nothing arrived") {
			t.Errorf("in a debug container: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := io.ReadAll(newWatchedReader(ctx, r, false)); err == nil || err.Error() != "interrupted" {
			t.Errorf("after a signal: %v", err)
		}
	})
}

func TestReadRefusesWhatIsTooLarge(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big")
	if err := os.WriteFile(path, make([]byte, 1<<20+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(t.Context(), path, 1<<20); err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}
