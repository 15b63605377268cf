package fleet

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"podtriage/checks/report"
	"podtriage/internal/human"
)

const (
	// doubt is the chance that members are singled out by luck alone.
	doubt = 0.05
	// apartFactor keeps a large sample from making news of a small difference.
	apartFactor = 3
	// maxNamed is how many names a sentence can hold.
	maxNamed = 5
)

// Names lists the first few of many.
func Names(names []string) string {
	if len(names) > maxNamed {
		names = append(slices.Clone(names[:maxNamed-1]), human.Count(len(names)-maxNamed+1)+" more")
	}
	return human.List(names)
}

// place is as in "on node b" or "in pods a and b".
func place(kind string, names []string) string {
	where := "in " + kind
	if kind == "node" {
		where = "on node"
	}
	if len(names) > 1 {
		where += "s"
	}
	return where + " " + Names(names)
}

// apart names the nodes, or else the members, that have more of the loss than chance explains.
func (s sampling) apart(sampled []*entry, kind string) (string, report.Spread) {
	risk := doubt
	if kind == "pod" && slices.ContainsFunc(sampled, func(e *entry) bool { return e.Node != sampled[0].Node }) {
		risk /= 2 // nodes and pods each get a try
	}
	nodes, onNodes := s.outliers(sampled, risk, func(e *entry) string { return e.Node })
	members, inMembers := s.outliers(sampled, risk, func(e *entry) string { return e.Name })
	// One bad pod makes its node look bad too. The node is to blame when its other pods share in it.
	lossyOnNodes := slices.DeleteFunc(slices.Clone(onNodes), func(e *entry) bool { return e.result.Figures[s.Lost] == 0 })
	where, group := place("node", nodes), onNodes
	spread := report.OnSomeNodes
	if len(lossyOnNodes) <= len(nodes) || 2*len(lossyOnNodes) <= len(onNodes) {
		where, group = place(kind, members), inMembers
		spread = spreadAmong(kind)
		if kind == "pod" && len(members) == 1 && len(onNodes) == 1 {
			where += ", the only one on node " + nodes[0]
		}
	}
	all, there := s.sum(sampled), s.sum(group)
	elsewhere := all.without(there)
	if there.members == 0 || elsewhere.members == 0 {
		return "", report.Anywhere
	}
	how := "only"
	if elsewhere.lost > 0 {
		how = "mostly"
	}
	return fmt.Sprintf("Loss %s %s: %s of %s there, %s of %s elsewhere", how, where,
		human.Count(there.lost), human.Plural(there.tried, s.Noun), human.Count(elsewhere.lost), human.Count(elsewhere.tried)), spread
}

// spreadAmong is that of a fault which only some members of this kind have.
func spreadAmong(kind string) report.Spread {
	if kind == "node" {
		return report.OnSomeNodes
	}
	return report.InSomePods
}

// outliers splits the entries by key, and gives the keys and entries that stand out from the others.
func (s sampling) outliers(sampled []*entry, risk float64, key func(*entry) string) (keys []string, group []*entry) {
	groups := map[string][]*entry{}
	for _, e := range sampled {
		groups[key(e)] = append(groups[key(e)], e)
	}
	// A bad group can hide a less bad one, so each round compares only those that are left.
	rest, candidates := s.sum(sampled), float64(len(groups))
	for found := true; found; {
		all := rest
		found = false
		for _, name := range slices.Sorted(maps.Keys(groups)) {
			part := s.sum(groups[name])
			others := all.without(part)
			if part.lost == 0 || others.tried == 0 || part.rate() < apartFactor*others.rate() {
				continue
			}
			share := float64(part.tried) / float64(all.tried)
			if candidates*chanceOfAtLeast(part.lost, all.lost, share) < risk {
				keys = append(keys, name)
				group = append(group, groups[name]...)
				rest = rest.without(part)
				found = true
				delete(groups, name)
			}
		}
	}
	slices.Sort(keys)
	return keys, group
}

// chanceOfAtLeast is the chance that k or more of n losses fall by luck on a part with this share of
// the attempts. k is above the mean, so the terms only shrink.
func chanceOfAtLeast(k, n int, share float64) float64 {
	logFactorial := func(x int) float64 {
		value, _ := math.Lgamma(float64(x + 1))
		return value
	}
	logWays := logFactorial(n) - logFactorial(k) - logFactorial(n-k)
	term := math.Exp(logWays + float64(k)*math.Log(share) + float64(n-k)*math.Log1p(-share))
	const negligible = 1e-9
	var chance float64
	for i := k; i <= n && term > chance*negligible; i++ {
		chance += term
		term *= float64(n-i) / float64(i+1) * share / (1 - share)
	}
	return chance
}

// apart says where an alarm is confined to, if other members are known to be clear of it.
func (t *topic) apart(affected []*entry, d Document) (string, report.Spread) {
	nodes, names := map[string]bool{}, map[string]bool{}
	for _, e := range affected {
		nodes[e.Node], names[e.Name] = true, true
	}
	spared, sparedOnNodes := 0, 0
	for i := range d.Members {
		if m := &d.Members[i]; !names[m.Name] && t.clearIn(m) {
			spared++
			if nodes[m.Node] {
				sparedOnNodes++
			}
		}
	}
	others := fmt.Sprintf("; not in %s", human.Plural(spared, "other "+d.Kind))
	switch {
	case spared > 0 && sparedOnNodes == 0 && len(names) > len(nodes):
		return "Seen only " + place("node", slices.Sorted(maps.Keys(nodes))) + others, report.OnSomeNodes
	case spared >= len(names):
		return "Seen only " + place(d.Kind, slices.Sorted(maps.Keys(names))) + others, spreadAmong(d.Kind)
	}
	return "", report.Anywhere
}

// clearIn is false for a member that could not look. Some checks are silent when all is well.
func (t *topic) clearIn(m *Member) bool {
	if m.Report == nil || !m.Report.Complete {
		return false
	}
	couldLook := true
	for _, r := range m.Report.Results {
		if r.ID == t.id && m.commonSubject(r.Subject) == t.subject {
			return r.Status == report.OK || r.Status == report.Info
		}
		if r.Status == report.Unknown && t.catalog[r.ID].Sensor == t.catalog[t.id].Sensor {
			couldLook = false
		}
	}
	return couldLook
}
