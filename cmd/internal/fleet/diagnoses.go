package fleet

import (
	"cmp"
	"slices"

	"podtriage/checks/report"
)

// Diagnosis is one root cause that some members share. Its text is that of Example, the worst of
// them, unless it is Pooled: then the summary is of all members' samples together.
type Diagnosis struct {
	report.Diagnosis
	Members []string `json:"pods"`
	Example string   `json:"example_pod"`
	Pooled  bool     `json:"pooled,omitempty"`

	rank int // its best place in any member's report
}

// GroupDiagnoses joins the members' diagnoses that have the same cause, subject and container.
func GroupDiagnoses(members []Member, findings []Finding) []Diagnosis {
	type key struct {
		cause              report.Cause
		subject, container string
	}
	var groups []Diagnosis
	known := map[key]int{}
	for i := range members {
		m := &members[i]
		for rank, own := range m.commonDiagnoses() {
			k := key{own.Cause, own.Subject, own.Container}
			if _, seen := known[k]; !seen {
				known[k] = len(groups)
				groups = append(groups, Diagnosis{Diagnosis: own, Example: m.Name, rank: rank})
			}
			groups[known[k]].add(m.Name, own, rank)
		}
	}
	for i := range groups {
		groups[i].takePooled(findings)
	}
	slices.SortStableFunc(groups, func(a, b Diagnosis) int {
		return cmp.Or(a.Status.Compare(b.Status), len(b.Members)-len(a.Members), a.rank-b.rank)
	})
	return groups
}

func (d *Diagnosis) add(member string, own report.Diagnosis, rank int) {
	if !slices.Contains(d.Members, member) {
		d.Members = append(d.Members, member)
	}
	d.rank = min(d.rank, rank)
	if own.Status.Compare(d.Status) < 0 {
		d.Diagnosis = own
		d.Example = member
	}
}

// takePooled lets the whole fleet's sample speak for a cause that rests on one.
func (d *Diagnosis) takePooled(findings []Finding) {
	for _, finding := range findings {
		isRoot := slices.Index(d.Results, finding.ref()) == 0
		if isRoot && finding.Pooled && finding.Status.AtLeast(report.Warning) {
			d.Pooled = true
			d.Evidence = slices.Concat([]string{aloneIn(d.Example, d.Summary)}, d.Evidence)
			d.Summary = finding.Summary
			if finding.Status.AtLeast(d.Status) {
				d.Status = finding.Status
			}
		}
	}
}

func (f Finding) ref() report.ResultRef { return report.ResultRef{ID: f.ID, Subject: f.Subject} }

// explains reports whether every member with this finding has a diagnosis for it.
// Pooling can make a finding of samples that gave no member one.
func (d Document) explains(finding Finding) bool {
	explains := func(own report.Diagnosis) bool { return slices.Contains(own.Results, finding.ref()) }
	for i := range d.Members {
		m := &d.Members[i]
		if slices.Contains(finding.Members, m.Name) && !slices.ContainsFunc(m.commonDiagnoses(), explains) {
			return false
		}
	}
	return true
}

// commonDiagnoses are the member's own, with subjects that compare between members.
func (m *Member) commonDiagnoses() []report.Diagnosis {
	if m.Report == nil {
		return nil
	}
	diagnoses := slices.Clone(m.Report.Diagnoses)
	for i := range diagnoses {
		d := &diagnoses[i]
		d.Subject = m.commonSubject(d.Subject)
		d.Results = slices.Clone(d.Results)
		for j := range d.Results {
			d.Results[j].Subject = m.commonSubject(d.Results[j].Subject)
		}
	}
	return diagnoses
}

func (m *Member) ownCauses() (causes []report.Cause) {
	for _, d := range m.commonDiagnoses() {
		if !slices.Contains(causes, d.Cause) {
			causes = append(causes, d.Cause)
		}
	}
	return causes
}
