package fleet

import (
	"fmt"
	"slices"
	"sort"

	"podtriage/checks/report"
	"podtriage/internal/human"
)

// largeEnough is a factor that makes any sample, even of one try, large enough for any check.
const largeEnough = 10_000

// sampling adds up the members' samples, as a check's row says.
type sampling struct{ *report.Pool }

// judge gives the check's verdict on the entries' samples, added up and taken so many times.
func (s sampling) judge(entries []*entry, times int) report.Result {
	samples := make([]report.Sample, len(entries))
	for i, e := range entries {
		samples[i] = report.Sample{Snapshot: &e.Report.Measurements, Subject: e.result.Subject}
	}
	return s.Judge(samples, times)
}

// sample is the sum of some members' counts.
type sample struct{ members, tried, lost int }

func (s sampling) sum(entries []*entry) (total sample) {
	for _, e := range entries {
		total.members++
		total.tried += int(e.result.Figures[s.Tried])
		total.lost += int(e.result.Figures[s.Lost])
	}
	return total
}

func (s sample) without(part sample) sample {
	return sample{s.members - part.members, s.tried - part.tried, s.lost - part.lost}
}

func (s sample) rate() float64 { return float64(s.lost) / float64(max(s.tried, 1)) }

// clean is true of a sample that is ok, or would be if it were larger. The figures of one that
// a proxy answered, or that had timeouts, look just as clean, so the check is asked.
func (s sampling) clean(e *entry) bool {
	if e.status == report.Unknown && e.Report.Complete {
		return s.judge([]*entry{e}, largeEnough).Status == report.OK
	}
	return e.status == report.OK
}

// pool judges the members' samples as one, since each has only its share of the rate and the caps.
// It returns the entries that it cannot speak for.
func (s sampling) pool(t *topic, kind string) (findings []Finding, rest []*entry) {
	var lossy, clean []*entry
	for _, e := range t.entries {
		switch {
		case s.clean(e):
			clean = append(clean, e)
		case e.status.AtLeast(report.Warning):
			lossy = append(lossy, e)
		default:
			rest = append(rest, e)
		}
	}
	// If the loss may affect every member, those that saw none may have been lucky, and are not pooled as clean.
	separate := true
	if len(lossy) > 0 {
		var finding Finding
		finding, separate = s.lossFinding(t, lossy, clean, kind)
		findings = append(findings, finding)
	}
	anyTooSmall := slices.ContainsFunc(clean, func(e *entry) bool { return e.status != report.OK })
	if len(clean) < 2 || !separate || !anyTooSmall {
		return findings, append(rest, clean...)
	}
	return append(findings, s.cleanFinding(t, clean, kind)), rest
}

// pooled makes a finding speak of all the entries, and returns the check's verdict on them.
func (s sampling) pooled(finding *Finding, entries []*entry, kind string) report.Status {
	all, verdict := s.sum(entries), s.judge(entries, 1)
	finding.Pooled = true
	finding.Figures = report.Figures{s.Tried: float64(all.tried), s.Lost: float64(all.lost)}
	finding.Summary = fmt.Sprintf("From %s together, %s", human.Plural(all.members, kind), verdict.Summary)
	return verdict.Status
}

func (s sampling) lossFinding(t *topic, lossy, clean []*entry, kind string) (finding Finding, separate bool) {
	sampled := slices.Concat(lossy, clean)
	if len(sampled) < 2 || s.sum(sampled).lost == 0 {
		return t.finding(lossy, report.Anywhere), false
	}
	where, spread := s.apart(sampled, kind)
	finding = t.finding(lossy, spread)
	finding.Evidence = slices.Concat([]string{aloneIn(finding.Example, finding.Summary)}, finding.Evidence)
	status := s.pooled(&finding, sampled, kind)
	if status.AtLeast(finding.Status) {
		finding.Status = status
	}
	finding.StandsApart = where
	if finding.StandsApart == "" && len(clean) > 0 {
		finding.Evidence = append(finding.Evidence,
			fmt.Sprintf("The counts single out no %s: those with no loss may only have been lucky. A larger sample can tell.", kind))
	}
	return finding, finding.StandsApart != ""
}

// aloneIn keeps the example's own summary, where the pooled one takes its place.
func aloneIn(member, summary string) string { return fmt.Sprintf("In %s alone: %s.", member, summary) }

func (s sampling) cleanFinding(t *topic, clean []*entry, kind string) Finding {
	finding := t.finding(clean, report.Anywhere)
	finding.Evidence, finding.Fix = nil, ""
	finding.Status = s.pooled(&finding, clean, kind)
	if finding.Status == report.OK {
		finding.Summary += ", though not proven of each " + kind
		for _, e := range clean {
			e.status = report.OK
		}
		return finding
	}
	times := sort.Search(largeEnough, func(times int) bool { return s.judge(clean, times).Status == report.OK })
	each := (times*s.sum(clean).tried + len(clean) - 1) / len(clean)
	finding.Evidence = []string{fmt.Sprintf("The %ss share the rate and the safety caps.", kind)}
	finding.Fix = fmt.Sprintf("Run it again with %s after --. That is the number for each %s, and it lifts the caps.",
		s.Larger(t.subject, each), kind)
	return finding
}
