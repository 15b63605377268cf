package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"podtriage/checks/internal/shared/id"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// These keep one diagnosis to one screen. The results have the rest.
const (
	maxProofs       = 2
	maxQuotedLines  = 8
	maxOtherResults = 2
	maxSuspects     = 2
	maxEffects      = 4
)

// describe writes the diagnosis of a root cause, with all its effects.
func describe(root *fault) report.Diagnosis {
	lead := root.lead()
	diagnosis := report.Diagnosis{
		Cause: lead.Cause, Subject: root.about(lead), Container: container(lead),
		Status: root.status(), Confidence: cmp.Or(lead.Confidence, report.Proven),
		Share: root.share(), Summary: cmp.Or(costOfLinks(root), root.headline(lead)), Evidence: bestProof(lead.Evidence), Fix: lead.Fix,
	}
	var effects []string
	if lead.isListener() {
		effects = root.headlines()[1:] // the listeners in front of it
	} else {
		diagnosis.Evidence = append(diagnosis.Evidence, root.corroboration()...)
	}
	diagnosis.Evidence = append(diagnosis.Evidence, topSuspects(lead.Suspects)...)
	if lead.Cause == report.CauseUnexplained {
		diagnosis.Confidence = report.Possible
		diagnosis.Evidence = append(diagnosis.Evidence, root.run.coverage.sentences()...)
	}
	for _, fault := range root.chain() {
		// A constant cause, such as a heavy exec probe, takes its time from its effects.
		diagnosis.When = cmp.Or(diagnosis.When, fault.when())
		for _, f := range fault.findings {
			diagnosis.Results = append(diagnosis.Results, report.ResultRef{ID: f.ID, Subject: f.Subject})
		}
		// An uncertain finding that the cause explains would read as a second, certain fault.
		guessed := fault.lead().Confidence == report.Possible && !fault.lead().isListener()
		if fault != root && !guessed && !repeatsLatency(root, fault) {
			effects = append(effects, fault.headlines()...)
		}
	}
	diagnosis.Effects = firstFew(effects, maxEffects)
	return diagnosis
}

// repeatsLatency is true of requests that are only slow, under a headline that says how slow.
func repeatsLatency(root, effect *fault) bool {
	saysLatency := []report.Cause{
		report.CauseSlowDependency, report.CauseRoundTrips, report.CauseNagle, report.CauseOwnCPU,
		report.CauseOneThread, report.CauseSleep, report.CauseLock, report.CauseSlowClient,
	}
	onlySlow := effect.lead().ID == id.AppRequests && effect.lead().Cause == report.CauseUnexplained && effect.status() == report.Warning
	return onlySlow && effect.figure("abandoned") == 0 && root.ownShare() > 0 && slices.Contains(saysLatency, root.rule.cause)
}

// headline is a finding's summary, which has to stand without its subject beside it.
func (f *fault) headline(of *finding) string {
	name := f.about(of)
	// A probe goes by its kind, an exec probe also by its command, and a listener by its port.
	named := strings.Contains(of.Summary, name) || of.check.Sensor == record.SensorExecProbes ||
		of.probeKind() != "" && strings.Contains(of.Summary, of.probeKind()+" probe") ||
		of.isListener() && strings.Contains(of.Summary, port(name))
	if named {
		return of.Summary
	}
	return of.Summary + " (" + name + ")"
}

func (f *fault) headlines() []string {
	var lines []string
	for _, finding := range f.findings {
		lines = append(lines, f.headline(finding))
	}
	return lines
}

// corroboration is what the fault's other findings add. Where subjects are only variants, such as
// our environment and the app's, only another check's critical one adds anything.
func (f *fault) corroboration() []string {
	var lines []string
	seenIDs := []string{f.lead().ID}
	for _, other := range f.findings[1:] {
		if f.about(other) != "" || other.Status == report.Critical && !slices.Contains(seenIDs, other.ID) {
			lines = append(lines, f.headline(other)+".")
		}
		seenIDs = append(seenIDs, other.ID)
	}
	return firstFew(lines, maxOtherResults)
}

// bestProof keeps the first sentences of a result's evidence, and what it quotes, such as a failing probe's body.
func bestProof(evidence []string) []string {
	var kept []string
	var sentences, quoted int
	for i, line := range evidence {
		if strings.HasPrefix(line, "$ ") {
			if sentences <= maxProofs {
				kept = append(kept, line)
			}
			continue
		}
		if isQuoted(line) {
			quoted++
			if quoted <= maxQuotedLines {
				kept = append(kept, line)
			}
			continue
		}
		sentences++
		introduces := i+1 < len(evidence) && isQuoted(evidence[i+1]) && quoted < maxQuotedLines
		if sentences <= maxProofs || introduces {
			kept = append(kept, line)
		}
	}
	return kept
}

func isQuoted(line string) bool {
	return strings.HasPrefix(line, "  ")
}

func topSuspects(suspects []report.Suspect) []string {
	var lines []string
	for _, suspect := range suspects[:min(len(suspects), maxSuspects)] {
		lines = append(lines, "Suspect "+suspect.Cause+": "+suspect.Why, "$ "+suspect.Confirm)
	}
	return lines
}

// firstFew keeps the first lines and says how many it left out. A single extra line is kept, as it takes no more room.
func firstFew(lines []string, most int) []string {
	if len(lines) <= most+1 {
		return lines
	}
	return append(lines[:most:most], "And "+human.Plural(len(lines)-most, "more result")+".")
}

func (c Coverage) sentences() []string {
	var lines []string
	if len(c.RuledOut) > 0 {
		lines = append(lines, "Ruled out: "+strings.Join(c.RuledOut, ", ")+".")
	}
	if len(c.Unseen) > 0 {
		lines = append(lines, "Not examined in full: "+strings.Join(c.Unseen, ", ")+".")
	}
	return lines
}
