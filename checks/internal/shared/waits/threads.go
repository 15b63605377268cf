package waits

import (
	"fmt"
	"strings"

	"podtriage/checks/internal/shared/phrase"
	"podtriage/probes/record"
)

// Saturated is the fraction of its time from which a busy thread has no capacity left.
const Saturated = 0.8

// StatesInWords writes "0.20 run, 3.0 wait for a disk".
func StatesInWords(s record.ThreadStates) string {
	const noticeable = 0.05
	states := []struct {
		count float64
		words string
	}{
		{s.WaitingForCPU, "wait for a CPU"}, {s.InDisk, "wait for a disk"}, {s.InPipeWrite, "write to a full pipe"},
		{s.OnFileLock, "wait for a file lock"}, {s.OnChild, "wait for a child process"}, {s.OnSocket, "wait on sockets"},
		{s.Sleeping, "sleep"}, {s.InFutex, "wait for a lock or for work"},
	}
	parts := []string{fmt.Sprintf("%.2f run", s.Running)}
	for _, state := range states {
		if state.count >= noticeable {
			parts = append(parts, phrase.Number(state.count)+" "+state.words)
		}
	}
	return strings.Join(parts, ", ")
}
