package probes

import "time"

// millis is a duration as records hold it: in milliseconds, to the microsecond.
func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }
