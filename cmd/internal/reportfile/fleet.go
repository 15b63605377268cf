package reportfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"podtriage/checks/report"
	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/input"
	"podtriage/cmd/internal/render"
)

// fleetError says that a fleet's document was found where a report was expected. It carries the document.
type fleetError struct {
	text     []byte
	verdicts report.Report // with all the fleet's findings as its results, worst first
}

func (*fleetError) Error() string {
	return "this is a fleet's document; take one pod's report out of it, as with: jq '.pods[0].report'"
}

// Saved is a fleet's document or, if that is nil, a report.
type Saved struct {
	Fleet  *fleet.Document
	Report report.Report
}

// LoadEither is Load that also takes a fleet's document.
func LoadEither(ctx context.Context, path string) (Saved, error) {
	rep, err := Load(ctx, path)
	found, isFleet := errors.AsType[*fleetError](err)
	if !isFleet {
		return Saved{Report: rep}, err
	}
	d, err := parseFleet(found.text)
	if err != nil {
		return Saved{}, fmt.Errorf("%s: the fleet's document is damaged: %w", input.Name(path), err)
	}
	return Saved{Fleet: &d}, nil
}

func parseFleet(text []byte) (fleet.Document, error) {
	var d fleet.Document
	if err := json.Unmarshal(text, &d); err != nil {
		return d, err
	}
	if d.Kind != "pod" && d.Kind != "node" {
		return d, fmt.Errorf("its kind is %q, and not pod or node", d.Kind)
	}
	for i, member := range d.Members {
		if !slices.Contains(report.Statuses(), member.Status) {
			return d, fmt.Errorf("%s %d lacks a valid status", d.Kind, i+1)
		}
		if member.Report == nil {
			continue
		}
		if err := validate(*member.Report); err != nil {
			return d, fmt.Errorf("%s %d: %w", d.Kind, i+1, err)
		}
	}
	migrateFleet(&d)
	return d, nil
}

// SaveFleet is Save for a fleet's document.
func SaveFleet(path string, d fleet.Document) error {
	return Replace(path, func(w io.Writer) error { return render.Fleet(w, render.FormatJSON, d, render.Style{}) })
}

// LoadVerdicts is Load that also takes a fleet's document, as a report with no measurements:
// its results are the fleet's worst finding on each check and subject.
func LoadVerdicts(ctx context.Context, path string) (report.Report, error) {
	rep, err := Load(ctx, path)
	found, isFleet := errors.AsType[*fleetError](err)
	if !isFleet {
		return rep, err
	}
	rep = found.verdicts
	seen := map[report.ResultRef]bool{}
	rep.Results = slices.DeleteFunc(rep.Results, func(r report.Result) bool {
		key := report.ResultRef{ID: r.ID, Subject: r.Subject}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
	return rep, nil
}
