// Package corpus saves and loads snapshots of real incidents, each with its right answer and what its clients measured.
package corpus

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

const suffix = ".json.gz"

// Entry is one recorded incident.
type Entry struct {
	Name string `json:"-"`
	// Causes has those that are right as the first diagnosis. A healthy pod has none.
	Causes []report.Cause `json:"causes,omitempty"`
	// ClientsMeanMS is the mean latency of the requests that ended during the run, or 0 if none did.
	ClientsMeanMS float64         `json:"clients_mean_ms,omitempty"`
	Snapshot      record.Snapshot `json:"snapshot"`
}

// Save writes the entry into a folder.
func (e Entry) Save(folder string) error {
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid
	if err := errors.Join(json.NewEncoder(zipped).Encode(e), zipped.Close()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, e.Name+suffix), packed.Bytes(), 0o644)
}

// Load reads every entry of a folder.
func Load(folder string) (entries []Entry, err error) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*"+suffix)) // the pattern is valid
	for _, path := range paths {
		entry, err := load(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s has no recorded incident", folder)
	}
	return entries, nil
}

func load(path string) (Entry, error) {
	entry := Entry{Name: strings.TrimSuffix(filepath.Base(path), suffix)}
	packed, err := os.ReadFile(path)
	if err != nil {
		return entry, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return entry, err
	}
	err = json.NewDecoder(unzipped).Decode(&entry)
	return entry, err
}
