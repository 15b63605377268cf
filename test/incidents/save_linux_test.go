package incidents

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"podtriage/checks/report"
	"podtriage/test/testlab/corpus"
)

// save keeps the report as NAME.json, and its snapshot as an entry for the corpus, if a folder was named for them.
func (s *scene) save(output string, watchedFrom time.Time, causes ...report.Cause) {
	dir := os.Getenv(reportsVariable)
	if dir == "" {
		return
	}
	var rep report.Report
	s.must(json.Unmarshal([]byte(output), &rep))
	entry := corpus.Entry{
		Name:          strings.ReplaceAll(strings.TrimPrefix(s.t.Name(), "Test"), "/", "-"),
		Causes:        slices.DeleteFunc(causes, func(cause report.Cause) bool { return cause == "" }),
		ClientsMeanMS: s.requests.meanMS(watchedFrom),
		Snapshot:      rep.Measurements,
	}
	s.must(os.MkdirAll(dir, 0o755))
	s.must(os.WriteFile(filepath.Join(dir, entry.Name+".json"), []byte(output), 0o644))
	s.must(entry.Save(dir))
}

// meanMS is the mean latency of the requests that have ended since from.
func (l *requestLog) meanMS(from time.Time) float64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	var total time.Duration
	ended := 0
	for _, r := range l.requests {
		if r.end.After(from) {
			total += r.end.Sub(r.start)
			ended++
		}
	}
	return float64(total.Microseconds()) / 1000 / float64(max(ended, 1))
}
