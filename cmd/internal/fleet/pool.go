package fleet

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"podtriage/checks"
	"podtriage/internal/human"
)

// The rules by which checks judges one pod's sample, here for the fleet's.
const (
	lossShare      = 0.01 // what a clean sample must rule out, and where loss is critical
	criticalLosses = 3
	doubt          = 0.05 // the chance of being wrong that a bound or a claim may have
)

// sampling says how a check's figures count a sample.
type sampling struct {
	tried, lost string // the figures
	answered    string // the figure that a clean sample's bound rests on
	noun, harm  string
	// escalates is true where the figures are the very ones that the check calls critical.
	escalates bool
}

func samplingOf(id string) (sampling, bool) {
	switch id {
	case "connect.syn-loss":
		return sampling{"attempts", "retransmitted", "connected", "connect", "waited for a retransmitted SYN", true}, true
	case "dns.loss":
		return sampling{"lookups", "stalled", "lookups", "lookup", "lost a reply", false}, true
	}
	return sampling{}, false
}

// sample is the sum of some members' counts.
type sample struct{ members, tried, answered, lost int }

func (s sampling) sum(entries []*entry) (total sample) {
	for _, e := range entries {
		figures := e.result.Figures
		total.members++
		total.tried += int(figures[s.tried])
		total.answered += int(figures[s.answered])
		total.lost += int(figures[s.lost])
	}
	return total
}

func (s sample) without(part sample) sample {
	return sample{s.members - part.members, s.tried - part.tried, s.answered - part.answered, s.lost - part.lost}
}

func (s sample) rate() float64 { return float64(s.lost) / float64(max(s.tried, 1)) }

// tooFew is in the summary of a result that is unknown only for the size of its sample. The figures
// of one that a proxy answered, or that had timeouts, look just as clean.
const tooFew = "too few to rule out 1%"

func (s sampling) clean(e *entry) bool {
	r := e.result
	small := r.Status == checks.Unknown && e.Report.Complete && strings.Contains(r.Summary, tooFew)
	return (small || r.Status == checks.OK) && r.Figures[s.lost] == 0 && r.Figures[s.answered] > 0
}

// pool judges the members' samples as one, since each has only its share of the rate and the caps.
// It returns the entries that it cannot speak for.
func (s sampling) pool(t *topic, kind string) (findings []Finding, rest []*entry) {
	var lossy, clean []*entry
	for _, e := range t.entries {
		switch {
		case s.clean(e):
			clean = append(clean, e)
		case e.status.AtLeast(checks.Warning):
			lossy = append(lossy, e)
		default:
			rest = append(rest, e)
		}
	}
	// Members that merely escaped a loss which may be everyone's are not cleared by their number.
	separate := true
	if len(lossy) > 0 {
		var finding Finding
		finding, separate = s.lossFinding(t, lossy, clean, kind)
		findings = append(findings, finding)
	}
	if len(clean) < 2 || !separate {
		return findings, append(rest, clean...)
	}
	return append(findings, s.cleanFinding(t, clean, kind)), rest
}

func (s sampling) lossFinding(t *topic, lossy, clean []*entry, kind string) (finding Finding, separate bool) {
	finding = t.finding(lossy)
	sampled := slices.Concat(lossy, clean)
	all := s.sum(sampled)
	if len(sampled) < 2 || all.lost == 0 {
		return finding, false
	}
	finding.Evidence = slices.Concat([]string{fmt.Sprintf("In %s alone: %s.", finding.Example, finding.Summary)}, finding.Evidence)
	finding.Pooled, finding.Figures = true, checks.Figures{s.tried: float64(all.tried), s.lost: float64(all.lost)}
	finding.Summary = fmt.Sprintf("%s of %s (%s) from %s %s", human.Count(all.lost), human.Plural(all.tried, s.noun),
		human.Percent(all.rate()), human.Plural(all.members, kind), s.harm)
	if s.escalates && all.lost >= criticalLosses && all.rate() >= lossShare {
		finding.Status = checks.Critical
	}
	finding.StandsApart = s.apart(sampled, kind)
	if finding.StandsApart == "" && len(clean) > 0 {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("The counts single out no %s: those with no loss may only have been lucky. A larger -c after -- can tell.", kind))
	}
	return finding, finding.StandsApart != ""
}

func (s sampling) cleanFinding(t *topic, clean []*entry, kind string) Finding {
	finding, all := t.finding(clean), s.sum(clean)
	bound := 1 - math.Pow(doubt, 1/float64(all.answered))
	eachSuffices := finding.Status == checks.OK
	finding.Pooled, finding.Figures = true, checks.Figures{s.tried: float64(all.tried), s.lost: 0}
	finding.Summary = fmt.Sprintf("0 of %s from %s %s: ", human.Plural(all.answered, s.noun), human.Plural(all.members, kind), s.harm)
	finding.Evidence, finding.Fix = nil, ""
	switch {
	case eachSuffices:
		finding.Summary += "under 1% in each"
	case bound < lossShare:
		finding.Status = checks.OK
		finding.Summary += fmt.Sprintf("under 1%% together, though too few to say so of each %s", kind)
		for _, e := range clean {
			e.status = checks.OK
		}
	default:
		finding.Summary += "even together, " + tooFew
		finding.Evidence = []string{fmt.Sprintf("The %ss share the rate and the safety caps. This sample puts the loss under %s.", kind, human.Percent(bound))}
		finding.Fix = fmt.Sprintf("Run it again with -c %d after --. That is the number for each %s, and it lifts the caps.",
			int(math.Ceil(math.Log(doubt)/math.Log(1-lossShare)/float64(all.members))), kind)
	}
	return finding
}
