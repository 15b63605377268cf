// Package budget works out the latency of a container's requests, and where that time goes. The watch is cut into short time
// slices. Each resource (CPU, disk, an upstream) claims the threads and connections that waited on it in each slice. This
// package divides the requests in flight among those claims, and adds the slices up.
package budget

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"podtriage/checks/internal/shared/network"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// Most is the fraction that counts as a majority.
const Most = 0.5

// Budget is the latency breakdown of one container. If that was not measured, only Demand and Status are set.
type Budget struct {
	report.Budget
	*Demand
	// Status is a warning or critical when requests are slow, queue or time out.
	Status report.Status
	// OwnLoad is set when requests are slow, but podtriage itself used up the pod's CPU limit. Status is then OK.
	OwnLoad bool
	// SharedPeer is the peer for which the stacks show calls waiting on a shared connection, as gRPC's do.
	SharedPeer string

	// blames is the shares that this container's checks report, from this budget and from those of other containers.
	blames []Blame
	// fromStacks is the parts of Shares that only the stacks showed.
	fromStacks []report.TimeShare
}

// measure makes the budget of the container that a snapshot is about, without its sidecars' time.
func measure(s *record.Snapshot, claimers []Claimer) *Budget {
	v := s.Vitals
	if v == nil || v.Waits == nil || v.Slices == nil {
		return unmeasured(v)
	}
	d := demandOn(s)
	if d.Listener.AnsweredPolls.Count > 0 {
		d.includeBlockedPolls(s, claimers)
	}
	if MayHideTimeouts(v, d.Listener) {
		d.includeHeldFirstRequests(s, claimers)
	}
	d.correctForMultiplexing(s, claimers)
	b := &Budget{Demand: d, Status: report.OK}
	b.Budget = report.Budget{Container: containerOf(s), Worker: d.NoListener, Samples: len(v.Slices.SliceMS), Shares: []report.TimeShare{}}
	claims := claimsOn(s, d, claimers)
	if d.NoListener {
		b.Shares = d.wallTime(claims)
		return b
	}
	if d.Ended.Count == 0 && !d.Harm.Harmful() {
		b.Unanswered = d.Listener.Dropped > 0 || AnswersNothing(v, d.Listener)
		return b
	}
	b.RequestMS = roundMS(cmp.Or(d.Ended.MeanMS(), d.Harm.Listener.OldestQueuedMS))
	b.RequestsPerSecond = math.Round(100*d.arrivals()/(v.WatchedMS/1000)) / 100
	b.Shares = sharesOf(claims, d.split(d.all(), claims), d.Ended)
	if (d.isSlow() || d.Slow.Count >= MinSlow) && d.Slow.Count < Most*d.Ended.Count {
		b.Slowest = &report.SlowRequests{
			Fraction: math.Round(1e4*d.Slow.Count/d.Ended.Count) / 1e4, RequestMS: roundMS(d.Slow.MeanMS()),
			Shares: b.tailShares(claims),
		}
	}
	b.MostTimeOut = b.TimesOut()
	b.judge(v)
	b.correctByStacks(s, claims)
	return b
}

func unmeasured(v *record.Vitals) *Budget {
	d := &Demand{Slices: &record.Slices{}}
	if v != nil && v.Waits != nil {
		d.Harm, d.NoListener = waits.WorstHarm(v, true), len(v.Waits.Listeners) == 0
	}
	return &Budget{Demand: d, Status: d.Harm.Status()}
}

func claimsOn(s *record.Snapshot, d *Demand, claimers []Claimer) (claims []Claim) {
	for _, claimer := range claimers {
		claims = append(claims, claimer(s, d)...)
	}
	slices.SortStableFunc(claims, func(a, b Claim) int { return cmp.Compare(a.Evidence, b.Evidence) })
	return claims
}

func containerOf(s *record.Snapshot) string {
	for _, c := range s.Containers {
		if c.App {
			return c.Name
		}
	}
	return cmp.Or(string(s.Owner), cmp.Or(s.App, &record.App{}).Container)
}

// arrivals leaves out the requests that still hang, which may have come long before the watch.
func (d *Demand) arrivals() float64 {
	if d.Stuck && d.Listener.GivenUp.Count < MinSlow {
		return d.Ended.Count - d.Listener.Unanswered.Count
	}
	return d.Ended.Count
}

// tailShares gives the shares of the slow requests alone. Their round trips are estimated from their time, since a call
// cannot be traced to the request that made it.
func (b *Budget) tailShares(claims []Claim) []report.TimeShare {
	shares := sharesOf(claims, b.split(b.slow(), claims), b.Slow)
	for i, share := range shares {
		for _, claim := range claims {
			if claim.Kind == share.Kind && claim.Subject == share.Subject && claim.CallMS > 0 {
				shares[i].RoundTrips = min(max(math.Round(share.MS/claim.CallMS), 1), share.RoundTrips)
			}
		}
	}
	return shares
}

// wallTime is the breakdown for a worker with no listener: it divides the time of its active threads and connections.
func (d *Demand) wallTime(claims []Claim) []report.TimeShare {
	parts, whole := make([]float64, len(claims)), 0.0
	for i, claim := range claims {
		if claim.Evidence <= Asleep {
			parts[i] = d.Mean(claim.Held)
			whole += parts[i]
		}
	}
	const idle = 0.001 // of one thread
	if whole < idle {
		return []report.TimeShare{}
	}
	for i := range parts {
		parts[i] /= whole
	}
	return sharesOf(claims, parts, record.Latencies{})
}

// judge sets the status by what the users see.
func (b *Budget) judge(v *record.Vitals) {
	b.Status = b.Harm.Status()
	if b.isSlow() && (b.Harm.Harmful() || !b.mayWaitByDesign()) {
		b.Status = waits.Worse(b.Status, report.Warning)
	}
	// On a shared connection, a client's timeout closes nothing.
	hangs := b.Overlapping && b.Stuck && (b.RequestMS >= hungMS || AnswersNothing(v, b.Listener))
	if b.Status == report.Warning && (b.TimesOut() || hangs) {
		b.Status = report.Critical
	}
	if b.Suffers() && ownLoadHitCPULimit(v.CPU) {
		b.Status, b.OwnLoad = report.OK, true
	}
}

// ownLoadHitCPULimit is true of a container that ran into a CPU limit only because podtriage shares it.
func ownLoadHitCPULimit(cpu *record.CPUVitals) bool {
	if cpu == nil || cpu.UsedCores >= Most*cpu.LimitCores {
		return false
	}
	return cpu.OwnCores > cpu.UsedCores && cpu.OwnCores+cpu.UsedCores >= vitals.ExhaustedShare*cpu.LimitCores
}

// mayWaitByDesign is true of slow requests that only sleep or idle, if the app is a message broker or they last as long as
// long polls do.
func (b *Budget) mayWaitByDesign() bool {
	const commonPollMS = 9500
	shares := b.blamed()
	idle := find(shares, report.ShareUnseen, "").Share+find(shares, report.ShareSleep, "").Share >= Most
	long := b.Slow.MeanMS() >= commonPollMS || b.Slowest != nil && b.Slow.MeanMS() >= hungMS
	return idle && (long || network.IsBroker(b.Listener.Address))
}

// TimesOut reports whether most requests end with their client, or the app's own call, giving up.
func (b *Budget) TimesOut() bool {
	givenUp := b.Listener.GivenUp.Count
	for _, peer := range b.Slices.Peers {
		givenUp = max(givenUp, b.GivenUpCalls(peer).Count)
	}
	return givenUp >= MinSlow && givenUp >= Most*b.Ended.Count
}

// Suffers reports whether requests are slow enough, or fail often enough, for a finding.
func (b *Budget) Suffers() bool { return b.Status.AtLeast(report.Warning) }

// blamed gives the shares of the slow tail if there is one, and otherwise those of all requests.
func (b *Budget) blamed() []report.TimeShare {
	if b.Slowest != nil {
		return b.Slowest.Shares
	}
	return b.Shares
}

// Latency opens a headline, as in "Requests take 460 ms".
func (b *Budget) Latency() string {
	who, ms := "Requests", b.RequestMS
	if b.Slowest != nil {
		who, ms = human.Percent(b.Slowest.Fraction)+" of requests", b.Slowest.RequestMS
	}
	switch {
	case b.TimesOut():
		return fmt.Sprintf("%s time out after %s", who, human.Millis(ms))
	case !b.AnswersAny() && b.Listener.GivenUp.Count < MinSlow:
		return fmt.Sprintf("%s have waited %s", who, human.Millis(ms))
	}
	return fmt.Sprintf("%s take %s", who, human.Millis(ms))
}

// ShareOf is one resource's share of the time of all requests, whether or not they are slow.
func (b *Budget) ShareOf(kind report.ShareKind, subject string) float64 {
	return find(b.Shares, kind, subject).Share
}

// find gives the zero value for a share that is not there.
func find(shares []report.TimeShare, kind report.ShareKind, subject string) report.TimeShare {
	for _, share := range shares {
		if share.Kind == kind && share.Subject == subject && share.Container == "" {
			return share
		}
	}
	return report.TimeShare{}
}
