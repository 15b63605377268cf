package phrase

import (
	"fmt"
	"time"
)

// Percent writes a threshold that is a share: "1%", not "1.0%".
func Percent(share float64) string { return fmt.Sprintf("%.6g%%", 100*share) }

// Millis writes a threshold that is a time: "500 ms", or "1 s".
func Millis(ms float64) string {
	if ms >= 1000 {
		return fmt.Sprintf("%g s", ms/1000)
	}
	return fmt.Sprintf("%g ms", ms)
}

// Duration is Millis for a time.Duration.
func Duration(d time.Duration) string { return Millis(float64(d.Milliseconds())) }
