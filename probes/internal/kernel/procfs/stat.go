package procfs

import (
	"fmt"

	"podtriage/internal/proctext"
)

// Tick is the unit of the times in /proc/PID/stat.
const Tick = proctext.Tick

// Stat is /proc/PID/stat, which any user may read.
type Stat = proctext.Stat

// Stat reads the process's stat file.
func (p Process) Stat() (Stat, error) {
	data, err := p.ReadFile("stat")
	if err != nil {
		return Stat{}, err
	}
	stat, err := proctext.ParseStat(data)
	if err != nil {
		return Stat{}, fmt.Errorf("%s: %w", p.Path("stat"), err)
	}
	return stat, nil
}
