package heap

import (
	"strings"
	"time"
)

// counters is what HotSpot's hsperfdata file says of the collectors, since the JVM started.
type counters struct {
	at                      time.Time
	paused                  time.Duration
	collections, full       int64
	oldBytes, oldLimitBytes int64
}

// collectorCounters gives nil for the numbers of what is no such file.
func collectorCounters(numbers map[string]int64, at time.Time) *counters {
	ticksPerSecond := numbers["sun.os.hrt.frequency"]
	if ticksPerSecond <= 0 {
		return nil
	}
	c := &counters{
		at: at, full: numbers["sun.gc.collector.1.invocations"],
		oldBytes: numbers["sun.gc.generation.1.space.0.used"], oldLimitBytes: numbers["sun.gc.generation.1.maxCapacity"],
	}
	for name, value := range numbers {
		switch {
		case !strings.HasPrefix(name, "sun.gc.collector."):
		case strings.HasSuffix(name, ".time"):
			c.paused += time.Duration(float64(value) / float64(ticksPerSecond) * float64(time.Second))
		case strings.HasSuffix(name, ".invocations"):
			c.collections += value
		}
	}
	return c
}
