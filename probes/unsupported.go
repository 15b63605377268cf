//go:build !linux

package probes

import (
	"errors"
	"time"

	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/pace"
	"podtriage/probes/record"
)

// On other systems there are no sensors. The records are enough to read and judge reports.

func newTable() []definition { return nil }

func locate(*run.Inputs) (record.Place, *record.App, error) {
	return record.Place{}, nil, errors.New("measuring needs Linux; to examine a pod from here, use: kubectl podtriage POD")
}

func newPacer(*run.Inputs) *pace.Pacer { return nil }

func containerStates(*run.Inputs, time.Time) []record.ContainerState { return nil }

func sealSecrets(*run.Inputs) string { return "" }
