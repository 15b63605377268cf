package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// MaxSteps reaches a database behind two services.
const MaxSteps = 3

// Pod names a pod.
type Pod struct{ Namespace, Name string }

// Cluster finds and examines the pods behind a peer. It must be safe for concurrent use.
type Cluster interface {
	// PodsBehind gives the running ones.
	PodsBehind(ctx context.Context, owner record.PeerOwner) ([]Pod, error)
	// Examine is told how many pods are examined side by side.
	Examine(ctx context.Context, pod Pod, among int) (report.Report, error)
}

// Tracer follows the time from one report.
type Tracer struct {
	Cluster Cluster
	// MaxPods bounds the pods that are entered, the first one included.
	MaxPods int
	Narrate func(string)

	seen     []Pod
	followed []report.Followed
}

// A tier is the pods behind one peer.
type tier struct {
	caller *report.Report
	owner  record.PeerOwner
	hop    report.Hop
	pods   []Pod // those to examine
	// replicas are the pods that were measured, and slow those of them that hold the time.
	replicas, slow []*report.Report
	// problem is why none was.
	problem string
}

// Trace examines the pods that rep's time leads to, and makes the chain the report's answer.
func (t *Tracer) Trace(ctx context.Context, rep *report.Report) {
	t.seen = []Pod{{rep.Namespace, rep.Pod}}
	var chain []*tier
	var end string
	for caller := rep; end == "" && ctx.Err() == nil; {
		leads := Leads(caller)
		if len(leads) == 0 {
			break
		}
		var next *tier
		next, end = t.step(ctx, caller, leads, chain)
		chain = append(chain, next)
		if len(next.replicas) > 0 {
			caller = slices.MinFunc(next.replicas, worstFirst)
		}
	}
	if len(chain) == 0 {
		t.Narrate("No peer holds much of the time, so there is nothing to follow.")
		return
	}
	rep.Followed = t.followed
	tell(rep, chain, end)
}

// step examines the pods behind all leads side by side, and gives the tier that continues the chain. end says why none will follow.
func (t *Tracer) step(ctx context.Context, caller *report.Report, leads []Lead, chain []*tier) (next *tier, end string) {
	var tiers []*tier
	for _, lead := range leads {
		tiers = append(tiers, newTier(caller, lead))
	}
	if len(chain) > 0 && chain[len(chain)-1].clearsPeer(caller) {
		return tiers[0], tiers[0].name() + " was not entered: the other replicas reach it well, so the fault is on the way from pod " +
			caller.Pod + "."
	}
	for _, candidate := range tiers {
		if err := t.pickPods(ctx, candidate, len(chain)); err != nil {
			candidate.problem = candidate.name() + " was not followed: " + safetext.Escape(safetext.MaskText(err.Error())) + "."
		}
	}
	t.examine(ctx, tiers, len(chain)+1)
	// The leads are in order, so this takes the first behind which something is slow.
	next = slices.MinFunc(tiers, func(a, b *tier) int { return trueFirst(len(a.slow) > 0, len(b.slow) > 0) })
	return next, next.problem
}

func newTier(caller *report.Report, lead Lead) *tier {
	found := &tier{caller: caller, hop: report.Hop{Peer: lead.Peer, Share: lead.Share, OfSlowest: lead.OfSlowest}}
	for _, owner := range caller.Measurements.PeerOwners {
		if owner.Subject != lead.Peer {
			continue
		}
		found.owner = owner
		found.hop.Pods = owner.PodCount
		found.hop.Name = "Service " + owner.Service
		if owner.Direct {
			found.hop.Name = "pod " + owner.Pods[0]
		}
	}
	return found
}

func (t *tier) name() string { return cmp.Or(t.hop.Name, t.hop.Peer) }

// clearsPeer is true when one replica loses packets to a peer, while others serve their requests well.
func (t *tier) clearsPeer(replica *report.Report) bool {
	fault := faultOf(replica)
	return fault != nil && isOnTheWire(*fault) && len(t.wellReplicas()) > 0
}

// pickPods takes those that have not been examined, as many as the bound allows.
func (t *Tracer) pickPods(ctx context.Context, next *tier, stepsTaken int) error {
	switch {
	case next.owner.Subject == "":
		return errors.New("no other pod or Service that you may list has that address")
	case stepsTaken == MaxSteps:
		return fmt.Errorf("%d steps are the most", MaxSteps)
	}
	pods, err := t.Cluster.PodsBehind(ctx, next.owner)
	if err != nil {
		return err
	}
	next.hop.Pods = len(pods)
	pods = slices.DeleteFunc(pods, func(pod Pod) bool { return slices.Contains(t.seen, pod) })
	// A step leaves a third of what is left for those that may come after it.
	room := t.MaxPods - len(t.seen)
	if stepsTaken+1 < MaxSteps {
		room -= room / 3
	}
	switch {
	case len(pods) == 0:
		return errors.New("it has no running pod that was not examined already")
	case room <= 0:
		return fmt.Errorf("%s are the most; --yes lifts that", human.Plural(t.MaxPods, "pod"))
	case len(pods) > room:
		t.Narrate(fmt.Sprintf("Taking %d of the %s of %s; --yes takes them all.", room, human.Plural(len(pods), "pod"), next.name()))
		pods = pods[:room]
	}
	next.pods = pods
	t.seen = append(t.seen, pods...)
	t.Narrate(fmt.Sprintf("Following the time to %s: %s.", next.name(), human.Plural(len(pods), "pod")))
	return nil
}

// examine runs in all pods of the tiers side by side.
func (t *Tracer) examine(ctx context.Context, tiers []*tier, step int) {
	type visit struct {
		tier   *tier
		pod    Pod
		report report.Report
		err    error
	}
	var visits []*visit
	for _, each := range tiers {
		for _, pod := range each.pods {
			visits = append(visits, &visit{tier: each, pod: pod})
		}
	}
	var running sync.WaitGroup
	for _, v := range visits {
		running.Go(func() { v.report, v.err = t.Cluster.Examine(ctx, v.pod, len(visits)) })
	}
	running.Wait()
	for _, v := range visits {
		t.followed = append(t.followed, v.tier.verdict(v.pod, step, &v.report, v.err))
		if v.err == nil && !v.report.Measurements.LeftAlone() {
			v.tier.replicas = append(v.tier.replicas, &v.report)
		}
	}
	for _, each := range tiers {
		each.compare()
	}
}

func (t *tier) verdict(pod Pod, step int, rep *report.Report, err error) report.Followed {
	followed := report.Followed{
		Step: step, Peer: t.hop.Peer, Service: t.owner.Service, Namespace: pod.Namespace, Pod: pod.Name, Status: report.Unknown,
	}
	if err != nil {
		followed.Error = safetext.Escape(safetext.MaskText(err.Error()))
		return followed
	}
	followed.Status = statusOf(rep)
	followed.Diagnoses = rep.Diagnoses
	followed.Budget = budgetOf(rep)
	if rep.Measurements.LeftAlone() {
		followed.Error = "it has too little free memory to be entered"
	}
	return followed
}

// statusOf passes over what is unknown only as a short watch gave too few samples of podtriage's own connects and lookups.
func statusOf(rep *report.Report) report.Status {
	unseen := func(r report.Result) bool {
		check, _ := checks.Lookup(r.ID)
		smallSample := len(r.Figures) > 0 && (check.Sensor == record.SensorConnect || check.Sensor == record.SensorDNS)
		return r.Status == report.Unknown && !smallSample
	}
	if rep.Status == report.Unknown && rep.Complete && latency(rep) > 0 && !slices.ContainsFunc(rep.Results, unseen) {
		return report.Info
	}
	return rep.Status
}

func (t *tier) compare() {
	t.slow = slowReplicas(t.replicas)
	t.hop.Examined = len(t.replicas)
	for _, rep := range t.slow {
		t.hop.Slow = append(t.hop.Slow, rep.Pod)
	}
	if len(t.pods) > 0 && len(t.replicas) == 0 {
		t.problem = "No pod of " + t.name() + " could be examined."
	}
}
