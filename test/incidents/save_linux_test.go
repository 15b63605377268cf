package incidents

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// clientLatency is what the users measured while podtriage ran. A request that still waits counts with its age.
type clientLatency struct {
	Requests   int     `json:"requests"`
	Failed     int     `json:"failed"`
	Unfinished int     `json:"unfinished"`
	MeanMS     float64 `json:"mean_ms"`
	MedianMS   float64 `json:"median_ms"`
	P99MS      float64 `json:"p99_ms"`
}

// save keeps the report as NAME.json and the users' latency as NAME.clients.json, if a folder was named for them.
func (s *scene) save(output string, watchedFrom time.Time) {
	dir := os.Getenv(reportsVariable)
	if dir == "" {
		return
	}
	path := filepath.Join(dir, strings.ReplaceAll(strings.TrimPrefix(s.t.Name(), "Test"), "/", "-"))
	latency, err := json.Marshal(s.requests.latency(watchedFrom))
	s.must(err)
	s.must(os.MkdirAll(dir, 0o755))
	s.must(os.WriteFile(path+".json", []byte(output), 0o644))
	s.must(os.WriteFile(path+".clients.json", append(latency, '\n'), 0o644))
}

// latency covers the requests that were in progress at any time since from.
func (l *requestLog) latency(from time.Time) (sum clientLatency) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var times []float64
	var totalMS float64
	for _, r := range l.requests {
		end := cmp.Or(r.end, time.Now())
		if end.Before(from) {
			continue
		}
		if r.end.IsZero() {
			sum.Unfinished++
		}
		if r.err != nil {
			sum.Failed++
		}
		ms := float64(end.Sub(r.start).Microseconds()) / 1000
		times = append(times, ms)
		totalMS += ms
	}
	if sum.Requests = len(times); sum.Requests > 0 {
		slices.Sort(times)
		sum.MeanMS = totalMS / float64(len(times))
		sum.MedianMS = times[len(times)/2]
		sum.P99MS = times[len(times)*99/100]
	}
	return sum
}
