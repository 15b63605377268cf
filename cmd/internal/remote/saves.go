package remote

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"podtriage/cmd/internal/reportfile"
	"podtriage/internal/safetext"
)

// longestScreen only bounds a call: the log is followed for as long as the live screen is shown.
const longestScreen = 8 * 24 * time.Hour

// saver stores on this machine what the live screen's save key leaves in the container's log.
type saver struct {
	last  int      // the number of the last request that was carried out
	notes []string // for when the screen is gone
}

// saveMeanwhile follows the log until stop is called, so that a save outlives a lost connection.
func (j *job) saveMeanwhile(ctx context.Context, s *saver) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = j.client.Stream(ctx, longestScreen, s.read, j.logArgs("--follow")...) // the last reading makes up for a failure
	}()
	return func() {
		cancel()
		<-done
	}
}

func (s *saver) read(log io.Reader) error {
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, maxLogBytes)
	for lines.Scan() {
		var request reportfile.SaveRequest
		line := lines.Bytes()
		if bytes.HasPrefix(line, []byte("{")) && json.Unmarshal(line, &request) == nil && request.Number > s.last {
			s.last = request.Number
			s.notes = append(s.notes, save(request))
		}
	}
	return lines.Err()
}

// save does not trust a name that comes from the pod: it makes only a new JSON file, in the current folder.
func save(request reportfile.SaveRequest) (note string) {
	stem := strings.TrimSuffix(request.Name, ".json")
	if reportfile.CheckPlainName(stem) != nil || !filepath.IsLocal(stem) {
		stem = "podtriage"
	}
	name := stem + ".json"
	for n := 2; exists(name); n++ {
		name = fmt.Sprintf("%s-%d.json", stem, n)
	}
	if err := reportfile.Save(name, request.Report); err != nil {
		return safetext.Escape(fmt.Sprintf("The save key failed: %v.", err))
	}
	return "Saved " + name + ". Read it with:\n$ podtriage show " + safetext.ShellWord(name)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
