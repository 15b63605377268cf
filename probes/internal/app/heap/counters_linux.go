package heap

import (
	"strings"
	"time"

	"podtriage/probes/internal/shared/hsperfdata"
)

// counters is what HotSpot's hsperfdata file says of the collectors, since the JVM started.
type counters struct {
	at                      time.Time
	paused                  time.Duration
	collections, full       int64
	oldBytes, oldLimitBytes int64
}

// collectorCounters gives nil for what is no such file.
func collectorCounters(file hsperfdata.Counters, at time.Time) *counters {
	numbers := file.Numbers
	ticksPerSecond := numbers["sun.os.hrt.frequency"]
	if ticksPerSecond <= 0 {
		return nil
	}
	c := &counters{
		at: at, full: numbers["sun.gc.collector.1.invocations"],
		oldBytes: numbers["sun.gc.generation.1.space.0.used"], oldLimitBytes: numbers["sun.gc.generation.1.maxCapacity"],
	}
	duration := func(ticks int64) time.Duration {
		return time.Duration(float64(ticks) / float64(ticksPerSecond) * float64(time.Second))
	}
	// Shenandoah alone counts its concurrent phases as collections, and calls them all full. Its pauses are safepoints.
	if strings.HasPrefix(file.Strings[hsperfdata.FirstCollector], "Shenandoah") {
		c.paused, c.collections, c.full = duration(numbers["sun.rt.safepointTime"]), numbers["sun.rt.safepoints"], 0
		return c
	}
	for name, value := range numbers {
		switch {
		case !strings.HasPrefix(name, "sun.gc.collector."):
		case strings.HasSuffix(name, ".time"):
			c.paused += duration(value)
		case strings.HasSuffix(name, ".invocations"):
			c.collections += value
		}
	}
	return c
}
