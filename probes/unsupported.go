//go:build !linux

package probes

import (
	"errors"
	"time"
)

// Other systems get the records alone, which is enough to read and judge reports.

type connectMemory struct{}

func table() []definition { return nil }

func locate(*inputs) (Place, *App, error) {
	return Place{}, nil, errors.New("measuring needs Linux; to examine a pod from here, use: kubectl podtriage POD")
}

func containerStates(*inputs, time.Time) []ContainerState { return nil }
