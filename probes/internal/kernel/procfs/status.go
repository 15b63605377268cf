package procfs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// IDs are a process's user IDs or its group IDs.
type IDs struct{ Real, Effective, Saved int }

// Uniform reports whether all three IDs are equal. Only then may another process with that ID inspect this one.
func (ids IDs) Uniform() bool { return ids == IDs{ids.Real, ids.Real, ids.Real} }

// Status is /proc/PID/status, which any user may read.
type Status struct {
	ThreadGroup   int // differs from the PID when the PID is a thread's
	UID, GID      IDs
	PermittedCaps uint64
	EffectiveCaps uint64
	PeakRSSBytes  int64
	CaughtSignals uint64 // bit n-1 is set if it has a handler for signal n
	OwnPID        int    // its ID in its own PID namespace
	Nested        bool   // it lives in a PID namespace below that of this /proc
}

// Status reads the process's status file.
func (p Process) Status() (Status, error) {
	data, err := p.ReadFile("status")
	if err != nil {
		return Status{}, err
	}
	status, err := parseStatus(string(data))
	if err != nil {
		return Status{}, fmt.Errorf("%s: %w", p.Path("status"), err)
	}
	return status, nil
}

func parseStatus(text string) (Status, error) {
	var status Status
	hasUID := false
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimSpace(value)
		var err error
		switch key {
		case "Tgid":
			status.ThreadGroup, err = strconv.Atoi(value)
		case "Uid":
			hasUID = true
			_, err = fmt.Sscan(value, &status.UID.Real, &status.UID.Effective, &status.UID.Saved)
		case "Gid":
			_, err = fmt.Sscan(value, &status.GID.Real, &status.GID.Effective, &status.GID.Saved)
		case "CapPrm":
			status.PermittedCaps, err = strconv.ParseUint(value, 16, 64)
		case "CapEff":
			status.EffectiveCaps, err = strconv.ParseUint(value, 16, 64)
		case "VmHWM":
			_, err = fmt.Sscan(value, &status.PeakRSSBytes)
			status.PeakRSSBytes <<= 10
		case "NSpid":
			status.Nested = len(strings.Fields(value)) > 1
			status.OwnPID, err = strconv.Atoi(value[strings.LastIndexAny(value, " \t")+1:])
		case "SigCgt":
			status.CaughtSignals, err = strconv.ParseUint(value, 16, 64)
		}
		if err != nil {
			return Status{}, fmt.Errorf("%s: %w", key, err)
		}
	}
	if !hasUID {
		return Status{}, errors.New("no Uid line")
	}
	return status, nil
}
