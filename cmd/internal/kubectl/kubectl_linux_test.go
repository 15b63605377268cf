package kubectl

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func fakeKubectl(t *testing.T, script string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "kubectl"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":/usr/bin:/bin")
}

func TestASilentKubectlIsGivenUp(t *testing.T) {
	fakeKubectl(t, "exec sleep 3600")
	err := Client{}.Stream(t.Context(), 50*time.Millisecond, func(r io.Reader) error {
		_, err := io.ReadAll(r)
		return err
	}, "get")
	if KindOf(err) != Silent {
		t.Errorf("got %v", err)
	}
}

func TestAnEndlessKubectlEndsWithItsReader(t *testing.T) {
	fakeKubectl(t, "exec yes 2>/dev/null")
	enough := errors.New("enough")
	if err := (Client{}).Stream(t.Context(), time.Hour, func(io.Reader) error { return enough }, "get"); !errors.Is(err, enough) {
		t.Errorf("got %v", err)
	}
}
