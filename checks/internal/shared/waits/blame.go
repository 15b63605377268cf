package waits

import (
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

const (
	// MostTime is the share of the requests' time that makes one place their cause.
	MostTime = 0.5
	// MinBehind, in requests, keeps one sample of one request from blaming a peer.
	MinBehind = 0.2
	// A Pool is used up when busyPoolShare of its connections wait, nearly all the time.
	// Ties in the kernel's clock hide a part of their waits.
	busyPoolShare = 0.7
	// ceilingShare of their peak, on average, is a number of waits that something holds fixed.
	ceilingShare = 0.9
)

// Blame is how a peer accounts for the requests' wait. The zero value is that it does not.
type Blame struct {
	Confidence report.Confidence
	// Pool is set when more requests wait than there are connections, which are all in use.
	Pool bool
}

// BlameOf works out whether a peer accounts for the harm.
func BlameOf(v *record.Vitals, d record.Dependency, h Harm) Blame {
	w := v.Waits
	keepsAnswering := d.Answers >= MinSlow
	// Requests that never end cannot be waiting for a peer that keeps answering.
	if !h.Suffers() || h.Stuck() && keepsAnswering && d.BehindMean < MinSlow || d.Local && !isSlowSidecar(v, d) {
		return Blame{}
	}
	if onlyTookTheBacklog(v, d, h) {
		return Blame{}
	}
	if RequestShare(w, d) >= MostTime || leadsOthers(w, d) {
		return Blame{Confidence: report.Likely}
	}
	waiting := d.WaitingMean - d.IdleMean
	allWait := waiting >= busyPoolShare*max(d.ConnectionsMean, 1)
	// A proxy may keep idle connections beside a fixed number in use, whose answers then set the requests' pace.
	atCeiling := d.Waiting >= 2 && waiting >= ceilingShare*float64(d.Waiting) && 2*d.Answers >= h.Listener.Slow && d.Answers <= 2*h.Listener.Slow
	usedUp := (allWait || atCeiling && keepsAnswering) && w.ActiveMean > waiting
	// One connection that always waits is far more often a background poll than a pool.
	if !usedUp || d.Waiting < 2 && !h.Harmful() || threadsAreOtherwiseBusy(v) {
		return Blame{}
	}
	if d.BehindMean >= busyPoolShare*waiting && (d.Waiting >= 2 || !keepsAnswering) {
		return Blame{Confidence: report.Likely, Pool: true}
	}
	return Blame{Confidence: report.Possible, Pool: true}
}

// RequestShare is the part of the requests' time that went to waiting for the peer.
func RequestShare(w *record.Waits, d record.Dependency) float64 {
	behind := min(d.BehindMean, d.WaitingMean-d.IdleMean)
	if behind < MinBehind {
		return 0
	}
	return min(behind/w.ActiveMean, 1)
}

// leadsOthers is for time that is spread over several peers, such as the replicas of one server.
func leadsOthers(w *record.Waits, d record.Dependency) bool {
	total, most := 0.0, 0.0
	for _, other := range w.Dependencies {
		if !other.Local {
			total += RequestShare(w, other)
			most = max(most, RequestShare(w, other))
		}
	}
	return total >= busyPoolShare && RequestShare(w, d) == most
}

// isSlowSidecar is true for a peer in another container of the pod, which waits for nobody itself.
// The app's own listeners, as behind its nginx, are judged by their requests.
func isSlowSidecar(v *record.Vitals, d record.Dependency) bool {
	foreign := slices.ContainsFunc(v.Waits.Listeners, func(l record.Listener) bool {
		return l.Foreign && portOf(l.Address) == portOf(d.Address) && !HarmOf(v, l).Harmful()
	})
	passedOn := slices.ContainsFunc(v.Waits.Dependencies, func(other record.Dependency) bool {
		return !other.Local && other.BehindMean >= MostTime*d.BehindMean
	})
	return foreign && !passedOn
}

func threadsAreOtherwiseBusy(v *record.Vitals) bool {
	return v.Threads != nil && Working(v.Threads.Mean) >= MostTime*v.Waits.ActiveMean
}

// BlamesAPeer reports whether the requests' wait is accounted for by a dependency.
func BlamesAPeer(v *record.Vitals) bool {
	h := WorstHarm(v, false)
	return slices.ContainsFunc(v.Waits.Dependencies, func(d record.Dependency) bool {
		return BlameOf(v, d, h).Confidence == report.Likely
	})
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
