package diff

import (
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// moveChance is how often noise alone may move a count. A report has dozens of figures.
	moveChance = 0.005
	// verdictChance is milder, as it only tests a change of status that the checks have seen.
	verdictChance = 0.05
	// countRatio keeps a huge sample from making news of a small change; faults also come in bursts.
	countRatio = 1.5

	// spreads is how many of the two runs' spreads a median time must move by.
	spreads = 3
	// Times also differ between runs by more than within one, with the machine's load and clock.
	timeRatio, unknownSpreadRatio = 1.5, 2
	timeFloorMs                   = 2
	// tailFloorMs is higher, as a few connects decide a high percentile.
	tailFloorMs = 100
	// minSamples is the fewest that have a spread worth the name.
	minSamples = 3

	// levelRatio and levelFloor are for what is read once, such as memory in use.
	levelRatio, levelFloor = 1.33, 0.1
	// exactRatio hides what a pod's name or address adds to a size.
	exactRatio = 1.01
	// trendRatio lets a namespace gain a few Services without that being a regression.
	trendRatio = 1.1
)

// Move is a figure that differs by more than its noise.
type Move struct {
	Name   string  `json:"name"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// OfBefore and OfAfter are the sizes of the samples, for a count that is a share of one.
	OfBefore float64 `json:"of_before,omitempty"`
	OfAfter  float64 `json:"of_after,omitempty"`

	trend trend
}

type trend int

const (
	neutral trend = iota
	worsened
	improved
)

// sampleOf names the figure that a count is a share of.
func sampleOf(id, name string) string {
	switch {
	case family(id) == "connect" && (strings.HasPrefix(name, "gap_") ||
		slices.Contains([]string{"retransmitted", "syns_lost", "syn_acks_lost", "no_ports", "refused", "timed_out", "unreachable", "stalled"}, name)):
		return "attempts"
	case id == "dns.loss" && (name == "stalled" || name == "lost_replies"):
		return "lookups"
	case name == "paired_stalled":
		return "paired_lookups"
	case name == "throttled_periods":
		return "periods"
	case name == "timed_out":
		return "runs"
	case name == "failed":
		return "attempts"
	}
	return ""
}

// isEvents is true of counts that grow with the length of the run.
func isEvents(name string) bool {
	return slices.Contains([]string{"overflows", "insert_failed", "drops", "early_drops", "oom_kills", "new_zombies", "stuck", "execs", "slow_lookups"}, name)
}

// isBookkeeping is true of figures that describe the sample or one member of it, or restate a count.
func isBookkeeping(name string) bool {
	return strings.Contains(name, "spread") || slices.Contains([]string{
		"attempts", "connected", "lookups", "paired_lookups", "periods", "samples", "runs", "watched_s",
		"lower_bound", "max_ms", "max_wall_ms", "loss_percent", "loss_upper_percent",
	}, name)
}

// isExact is true of figures that are counted or set, and not sampled.
func isExact(id, name string) bool {
	return family(id) == "env" || family(id) == "lint" || id == "node.snat" || strings.HasPrefix(name, "limit") ||
		slices.Contains([]string{"backlog", "max_entries", "queries", "wasted_queries", "dead_servers", "timeout_ms", "timeout_s", "stall_ms", "mtu_bytes"}, name)
}

// measuresHarm is true of the figures that say how bad a finding is. Where a check has the CPU time,
// that stands for the wall time, which also grows with the neighbours' load.
func (p pair) measuresHarm(name string) bool {
	if cpu, ok := map[string]string{"full_ms": "full_cpu_ms", "wall_ms": "cpu_ms"}[name]; ok {
		_, hasCPU := p.after.Figures[cpu]
		return !hasCPU
	}
	return isEvents(name) || sampleOf(p.id(), name) != "" || slices.Contains([]string{
		"link_variables", "other_variables", "used_bytes", "full_cpu_ms", "cpu_ms", "execs_per_second",
		"systemd_cores", "wasted_queries", "dead_servers", "first_byte_ms", "zombies", "ports_used", "open_files",
	}, name)
}

func (p pair) moves() (moves []Move) {
	for _, name := range slices.Sorted(maps.Keys(p.before.Figures)) {
		after, inBoth := p.after.Figures[name]
		if !inBoth || isBookkeeping(name) {
			continue
		}
		m := Move{Name: name, Before: p.before.Figures[name], After: after}
		if sample := sampleOf(p.id(), name); p.before.Figures[sample] > 0 && p.after.Figures[sample] > 0 {
			m.OfBefore = p.before.Figures[sample]
			m.OfAfter = p.after.Figures[sample]
		}
		from, to, moved := p.beyondNoise(m)
		if !moved {
			continue
		}
		if p.measuresHarm(name) && apart(from, to, trendRatio) {
			m.trend = improved
			if to > from {
				m.trend = worsened
			}
		}
		moves = append(moves, m)
	}
	return moves
}

// beyondNoise gives the two values in a form that compares: a count as a share or a rate.
func (p pair) beyondNoise(m Move) (from, to float64, moved bool) {
	from, to = m.Before, m.After
	distance := math.Abs(to - from)
	switch {
	case m.Name == "status_code":
		return from, to, from != to
	case m.OfBefore > 0:
		return countsApart(sample{from, m.OfBefore}, sample{to, m.OfAfter})
	case isEvents(m.Name) || sampleOf(p.id(), m.Name) != "":
		if p.before.elapsedS <= 0 || p.after.elapsedS <= 0 {
			return countsApart(during(from, 1), during(to, 1))
		}
		return countsApart(during(from, p.before.elapsedS), during(to, p.after.elapsedS))
	case isExact(p.id(), m.Name):
		return from, to, from != to && (!strings.HasSuffix(m.Name, "bytes") && m.Name != "services_left" || apart(from, to, exactRatio))
	case m.Name == "p90_ms" || m.Name == "p99_ms":
		return from, to, apart(from, to, unknownSpreadRatio) && distance > tailFloorMs && !p.couldBeChance()
	case strings.HasSuffix(m.Name, "_ms"):
		spreadBefore, knownBefore := p.before.spread(m.Name)
		spreadAfter, knownAfter := p.after.spread(m.Name)
		if knownBefore && knownAfter {
			return from, to, apart(from, to, timeRatio) && distance > max(spreads*(spreadBefore+spreadAfter), timeFloorMs)
		}
		return from, to, apart(from, to, unknownSpreadRatio) && distance > timeFloorMs
	case strings.HasSuffix(m.Name, "_s") || strings.HasSuffix(m.Name, "_cores") || from != math.Trunc(from) || to != math.Trunc(to):
		return from, to, apart(from, to, levelRatio) && distance > levelFloor
	default: // A number of things, which varies by about its square root.
		return from, to, apart(from, to, levelRatio) && distance > spreads*math.Sqrt(from+to)
	}
}

// spread gives the figure that goes with a median time, as full_spread_ms with full_ms.
func (s side) spread(name string) (float64, bool) {
	spread, ok := s.Figures[strings.TrimSuffix(name, "_ms")+"_spread_ms"]
	return spread, ok && s.Figures["samples"] >= minSamples
}

// couldBeChance reports whether the result rests on sampled counts, none of which really changed.
func (p pair) couldBeChance() bool {
	sampled := false
	for name, before := range p.before.Figures {
		size := sampleOf(p.id(), name)
		a := sample{before, p.before.Figures[size]}
		b := sample{p.after.Figures[name], p.after.Figures[size]}
		// A probe has too few runs for statistics, and its verdict rests on more than their count.
		if size == "" || family(p.id()) == "http" || family(p.id()) == "probes" || a.size <= 0 || b.size <= 0 || a.hits+b.hits == 0 {
			continue
		}
		if chance(a, b) <= verdictChance {
			return false
		}
		sampled = true
	}
	return sampled
}

func apart(a, b, ratio float64) bool { return max(a, b) >= ratio*min(a, b) && a != b }

func countsApart(a, b sample) (from, to float64, moved bool) {
	from, to = a.hits/a.size, b.hits/b.size
	return from, to, apart(from, to, countRatio) && chance(a, b) <= moveChance
}
