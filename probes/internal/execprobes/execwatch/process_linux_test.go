package execwatch

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/probes/internal/kernel/procfs"
)

func statText(name, flags, exitSignal string) string {
	return "7 (" + name + ") S 0 7 7 0 -1 " + flags + " 80 0 0 0 1 0 0 0 20 0 1 0 500 4096 100 0 0 0 0 0 0 0 0 0 0 0 0 0 " +
		exitSignal + " 1 0 0\n"
}

func TestParseProcess(t *testing.T) {
	for _, tc := range []struct {
		text           string
		forked, thread bool
	}{
		{statText("a) b", "4194304", "17"), false, false},
		{statText("crun", "4194368", "17"), true, false},
		{statText("runc:[2:INIT]", "4194304", "17"), true, false},
		{statText("java", "4194368", "-1"), true, true},
	} {
		if p, err := parseProcess([]byte(tc.text)); err != nil || p.forked != tc.forked || p.IsThread != tc.thread {
			t.Errorf("parseProcess(%q) = %+v, %v", tc.text, p, err)
		}
	}
}

func TestCutCommandDropsItsBrokenWord(t *testing.T) {
	data := "curl\x00" + strings.Repeat("x", maxCommandBytes-25) + "\x00http://user:password@host\x00"
	if argv := parseCommand([]byte(data)[:maxCommandBytes]); len(argv) != 2 {
		t.Errorf("got %d arguments, the last %q", len(argv), argv[len(argv)-1])
	}
}

func TestWatchNeedsALastPID(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for loadavg, works := range map[string]bool{"0.1 0.1 0.1 1/9 42\n": true, "0.00 0.00 0.00 0/0 0\n": false, "": false} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "loadavg"), []byte(loadavg), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Watch(ctx, Config{FS: procfs.FS(dir)}, func(Log) {}); (err == nil) != works {
			t.Errorf("with loadavg %q: %v", loadavg, err)
		}
	}
}

func FuzzParseProcess(f *testing.F) {
	f.Add(statText("sh", "64", "17"))
	f.Add("sh\x00-c\x00true\x00")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseProcess([]byte(text))
		if argv := parseCommand([]byte(text)); len(strings.Join(argv, " ")) >= maxCommandBytes {
			t.Errorf("kept more than the limit of %q", text)
		}
	})
}
