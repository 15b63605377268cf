// Package reportfile saves reports, and finds them again in files and container logs.
package reportfile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sync"

	"podtriage/checks/report"
	"podtriage/cmd/internal/input"
	"podtriage/internal/textfile"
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
func Load(ctx context.Context, path string) (report.Report, error) {
	data, err := input.Read(ctx, path, MaxBytes)
	if err != nil {
		return report.Report{}, err
	}
	rep, err := Parse(data)
	if err != nil {
		return report.Report{}, fmt.Errorf("%s: %w", input.Name(path), err)
	}
	return rep, nil
}

// Parse finds the last report in data, among any other lines.
func Parse(data []byte) (report.Report, error) {
	data = textfile.Decode(data)
	if !bytes.HasPrefix(data, []byte("{")) {
		data = logPrefix().ReplaceAll(data, nil)
	}
	rep, failure := report.Report{}, ErrNoReport
	for data = unindent(data); len(data) > 0; {
		used := len(data)
		if end := bytes.IndexByte(data, '\n'); end >= 0 {
			used = end + 1
		}
		if start := objectStart(data[:used]); start >= 0 {
			found, length, err := decode(data[start:])
			used = max(used, start+length)
			if !errors.Is(err, ErrNoReport) {
				rep, failure = found, err
			}
		}
		data = data[used:]
	}
	if failure == nil {
		migrate(&rep)
	}
	return rep, failure
}

// unindent strips indentation, which halves the text that the JSON decoder must read. That is safe, as no JSON string
// spans lines.
func unindent(data []byte) []byte {
	flat := make([]byte, 0, len(data)/2)
	for line := range bytes.Lines(data) {
		flat = append(flat, bytes.TrimLeft(line, " ")...)
	}
	return flat
}

// objectStart finds the brace that opens a line, after any spaces and terminal control sequences.
func objectStart(line []byte) int {
	start := bytes.IndexByte(line, '{')
	if start > 0 && len(bytes.TrimSpace(line[:start])) > 0 && bytes.IndexByte(line[:start], 0x1b) < 0 {
		return -1
	}
	return start
}

// document is a JSON object of a log, decoded at once as each thing that it may be: a report, an NDJSON line or a fleet.
type document struct {
	report.Report
	Streamed *report.Report  `json:"report"`   // the last line of -o ndjson
	Findings []report.Result `json:"findings"` // a fleet's
}

// decode reads the JSON value at the start of data. length is how much the caller can skip, even after an error, which
// keeps Parse linear.
func decode(data []byte) (rep report.Report, length int, err error) {
	var d document
	decoder := json.NewDecoder(bytes.NewReader(data))
	err = decoder.Decode(&d)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		sound := data[:max(min(int(syntax.Offset)-1, len(data)), 0)]
		return rep, bytes.LastIndexByte(sound, '\n') + 1, cutOff(sound, err) // the line at fault may start another report
	}
	length = int(decoder.InputOffset())
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return rep, len(data), cutOff(data, err)
	}
	rep = d.Report
	if d.Streamed != nil && d.Results == nil {
		rep = *d.Streamed
	}
	isFleet := d.Schema > 0 && d.Findings != nil
	if isFleet {
		rep.Results = d.Findings
	}
	holds := func(name string) bool { return bytes.Contains(data[:length], []byte(name)) }
	// Results that are there and could not be decoded make a damaged report.
	hasResults := rep.Results != nil || (err != nil && holds(`"results"`))
	switch {
	case !holds(`"schema"`) || !hasResults:
		err = ErrNoReport
	case rep.Schema < 1:
		err = errors.New("the report is damaged: its schema is not a version number")
	case rep.Schema > report.SchemaVersion:
		err = fmt.Errorf("the report has format version %d, and this release reads up to %d; use a newer podtriage",
			rep.Schema, report.SchemaVersion)
	case err != nil:
		err = fmt.Errorf("the report is damaged: %w", err)
	case isFleet:
		err = cmp.Or(validate(rep), error(&fleetError{data[:length], rep}))
	default:
		return rep, length, validate(rep)
	}
	return report.Report{}, length, err
}

// cutOff gives the error for broken JSON: a damaged report if it starts like one, and otherwise ErrNoReport.
func cutOff(text []byte, cause error) error {
	if !bytes.Contains(text, []byte(`"schema"`)) || !bytes.Contains(text, []byte(`"version"`)) {
		return ErrNoReport
	}
	return fmt.Errorf("the report is cut off or damaged: %w", cause)
}

func validate(rep report.Report) error {
	if !slices.Contains(report.Statuses(), rep.Status) {
		return fmt.Errorf("the report is damaged: %q is not a status", rep.Status)
	}
	for i, diagnosis := range rep.Diagnoses {
		if diagnosis.Cause == "" || !slices.Contains(report.Statuses(), diagnosis.Status) {
			return fmt.Errorf("the report is damaged: diagnosis %d lacks a cause or a valid status", i+1)
		}
	}
	for i, result := range rep.Results {
		if result.ID == "" || !slices.Contains(report.Statuses(), result.Status) {
			return fmt.Errorf("the report is damaged: result %d lacks an id or a valid status", i+1)
		}
	}
	return nil
}
