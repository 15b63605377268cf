// Package reportfile saves reports, and finds them again in files and container logs.
package reportfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"podtriage/checks"
	"podtriage/cmd/internal/input"
)

// MaxBytes is far above any report, to leave room for the rest of a long log.
const MaxBytes = 64 << 20

// ErrNoReport means that the text holds nothing that starts like a report.
var ErrNoReport = errors.New("no podtriage report in it; make one with --save FILE or -o json")

// logPrefix matches what kubectl logs puts before each line with --prefix and --timestamps.
var logPrefix = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(\[pod/[^\]\n]*\] )?(\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+) )?`)
})

// Load reads a saved report, or a log that holds one. "-" is standard input.
func Load(ctx context.Context, path string) (checks.Report, error) {
	data, err := input.Read(ctx, path, MaxBytes)
	if err != nil {
		return checks.Report{}, err
	}
	report, err := Parse(data)
	if err != nil {
		return checks.Report{}, fmt.Errorf("%s: %w", input.Name(path), err)
	}
	return report, nil
}

// Parse finds the last report in data, among any other lines.
func Parse(data []byte) (checks.Report, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return checks.Report{}, err
	}
	if !bytes.HasPrefix(data, []byte("{")) {
		data = logPrefix().ReplaceAll(data, nil)
	}
	report, failure := checks.Report{}, ErrNoReport
	for len(data) > 0 {
		used := len(data)
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			used = end + 1
		}
		if start := objectStart(data[:used]); start >= 0 {
			object, length, err := cutObject(data[start:])
			used = max(used, start+length)
			if found, err := decode(object, err); !errors.Is(err, ErrNoReport) {
				report, failure = found, err
			}
		}
		data = data[used:]
	}
	return report, failure
}

// objectStart finds the brace that opens a line, after any spaces and terminal control sequences.
func objectStart(line []byte) int {
	start := bytes.IndexByte(line, '{')
	if start > 0 && len(bytes.TrimSpace(line[:start])) > 0 && bytes.IndexByte(line[:start], 0x1b) < 0 {
		return -1
	}
	return start
}

// cutObject gives the JSON value at the start of data, or the text before its first fault.
// The caller skips length either way, which keeps Parse linear.
func cutObject(data []byte) (object []byte, length int, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	var raw json.RawMessage
	if err = decoder.Decode(&raw); err == nil {
		return raw, int(decoder.InputOffset()), nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		object = data[:max(min(int(syntax.Offset)-1, len(data)), 0)]
		return object, bytes.LastIndexByte(object, '\n') + 1, err // the line at fault may start another report
	}
	return data, len(data), err
}

func decode(object []byte, syntaxErr error) (checks.Report, error) {
	if !bytes.Contains(object, []byte(`"schema"`)) {
		return checks.Report{}, ErrNoReport
	}
	if syntaxErr != nil {
		if !bytes.Contains(object, []byte(`"version"`)) { // some other program's log line
			return checks.Report{}, ErrNoReport
		}
		return checks.Report{}, fmt.Errorf("the report is cut off or damaged: %w", syntaxErr)
	}
	var envelope struct {
		Schema  int             `json:"schema"`
		Results json.RawMessage `json:"results"`
		Pods    json.RawMessage `json:"pods"`
		Report  json.RawMessage `json:"report"` // the last line of -o ndjson
	}
	switch err := json.Unmarshal(object, &envelope); {
	case err == nil && envelope.Report != nil && envelope.Results == nil:
		return decode(envelope.Report, nil)
	case err == nil && envelope.Schema > 0 && envelope.Pods != nil:
		return checks.Report{}, errors.New("this is a fleet's document; take one pod's report out of it, as with: jq '.pods[0].report'")
	case envelope.Results == nil:
		return checks.Report{}, ErrNoReport
	case err != nil || envelope.Schema < 1:
		return checks.Report{}, errors.New("the report is damaged: its schema is not a version number")
	case envelope.Schema > checks.SchemaVersion:
		return checks.Report{}, fmt.Errorf("the report has format version %d, and this release reads up to %d; use a newer podtriage",
			envelope.Schema, checks.SchemaVersion)
	}
	var report checks.Report
	if err := json.Unmarshal(object, &report); err != nil {
		return checks.Report{}, fmt.Errorf("the report is damaged: %w", err)
	}
	return report, validate(report)
}

func validate(report checks.Report) error {
	if !slices.Contains(checks.Statuses(), report.Status) {
		return fmt.Errorf("the report is damaged: %q is not a status", report.Status)
	}
	for i, result := range report.Results {
		if result.ID == "" || !slices.Contains(checks.Statuses(), result.Status) {
			return fmt.Errorf("the report is damaged: result %d lacks an id or a valid status", i+1)
		}
	}
	return nil
}
