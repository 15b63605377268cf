// Package fleet merges the reports of many pods: it groups equal causes and findings, pools small samples,
// and says what stands apart.
package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podtriage/checks"
	"podtriage/checks/report"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/version"
)

// ownAddress stands for each pod's own IP in a subject, so that the pods' results compare.
const ownAddress = "POD_IP"

// Document is the outcome of a run in many pods, or on many nodes.
type Document struct {
	Schema    int           `json:"schema"`
	Version   string        `json:"version"`
	Complete  bool          `json:"complete"` // every member gave a complete report
	Status    report.Status `json:"status"`
	StartedAt time.Time     `json:"started_at"`
	Kind      string        `json:"kind"` // of the members: "pod" or "node"
	Namespace string        `json:"namespace,omitempty"`
	Selection string        `json:"selection"`           // as the user named the fleet
	Diagnoses []Diagnosis   `json:"diagnoses,omitempty"` // worst first, then the most widespread
	Slow      *SlowMembers  `json:"slow_pods,omitempty"`
	Findings  []Finding     `json:"findings"` // worst first
	Members   []Member      `json:"pods"`     // worst first, then by name
}

// Member is one pod or node. It has a Report or an Error.
type Member struct {
	Name   string         `json:"name"`
	Node   string         `json:"node,omitempty"`
	IP     string         `json:"ip,omitempty"`
	Status report.Status  `json:"status"` // its worst result, after pooling
	Error  string         `json:"error,omitempty"`
	Report *report.Report `json:"report,omitempty"`
	// Causes are those of its diagnoses, likeliest first.
	Causes []report.Cause `json:"causes,omitempty"`
	// Concerns are the IDs of its results that are unknown or worse after pooling, worst first.
	Concerns []string `json:"concerns,omitempty"`
}

// Finding is one verdict that some members share. Its text and figures are those of Example, the
// worst of them, unless it is Pooled: then the summary and figures are of all together.
type Finding struct {
	report.Result
	Members     []string `json:"pods"`
	Example     string   `json:"example_pod"`
	Pooled      bool     `json:"pooled,omitempty"`
	StandsApart string   `json:"stands_apart,omitempty"`
}

// entry is one member's result.
type entry struct {
	*Member
	result *report.Result
	status report.Status // the result's, unless pooling settles it
}

// topic is every member's result for one check and subject.
type topic struct {
	id, subject string
	entries     []*entry
	catalog     map[string]report.Check // by ID
}

// Merge fills in the verdicts of a document that has its members.
func Merge(d Document) Document {
	d.Schema = report.SchemaVersion
	d.Version = version.String()
	d.Complete = true
	d.Findings = []Finding{}
	d.Members = slices.Clone(d.Members)
	topics := topicsOf(d.Members)
	var all []*entry
	for _, t := range topics {
		d.Findings = append(d.Findings, t.findings(d)...)
		all = append(all, t.entries...)
	}
	slices.SortStableFunc(d.Findings, func(a, b Finding) int { return a.Status.Compare(b.Status) })
	rateMembers(d.Members, all)
	d.Diagnoses = GroupDiagnoses(d.Members, d.Findings)
	slices.SortStableFunc(d.Members, func(a, b Member) int { return cmp.Or(a.Status.Compare(b.Status), cmp.Compare(a.Name, b.Name)) })
	d.Slow = slowMembers(d)

	d.Status = report.Unknown
	if len(d.Members) > 0 {
		d.Status = d.Members[0].Status
	}
	if len(d.Findings) > 0 && d.Findings[0].Status.AtLeast(d.Status) {
		d.Status = d.Findings[0].Status
	}
	d.Complete = !slices.ContainsFunc(d.Members, func(m Member) bool { return m.Report == nil || !m.Report.Complete })
	return d
}

// ExitCode is to a fleet what verdict.ExitCode is to a pod.
func (d Document) ExitCode(failOn verdict.FailOn) int {
	switch {
	case failOn.Reached(d.Status):
		return verdict.Failed
	case !d.Complete || slices.ContainsFunc(d.Findings, func(f Finding) bool { return f.Unexamined }):
		return verdict.Incomplete
	}
	return verdict.Passed
}

// Examined counts the members that gave a report.
func (d Document) Examined() (count int) {
	for i := range d.Members {
		if d.Members[i].Report != nil {
			count++
		}
	}
	return count
}

// topicsOf keeps the order in which results first appear.
func topicsOf(members []Member) (topics []*topic) {
	catalog := map[string]report.Check{}
	for _, check := range checks.Catalog() {
		catalog[check.ID] = check
	}
	known := map[[2]string]*topic{}
	for i := range members {
		m := &members[i]
		if m.Report == nil {
			continue
		}
		for j := range m.Report.Results {
			result := &m.Report.Results[j]
			key := [2]string{result.ID, m.commonSubject(result.Subject)}
			if known[key] == nil {
				known[key] = &topic{id: key[0], subject: key[1], catalog: catalog}
				topics = append(topics, known[key])
			}
			known[key].entries = append(known[key].entries, &entry{m, result, result.Status})
		}
	}
	return topics
}

// commonSubject leaves alone an address that the user named: that one is the same for all.
func (m *Member) commonSubject(subject string) string {
	if m.IP == "" || slices.Contains(m.Report.Measurements.Request.Targets, subject) {
		return subject
	}
	host := m.IP
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	before, after, found := strings.Cut(subject, host+":")
	if !found || strings.TrimRight(before, "0123456789") != before {
		return subject
	}
	return before + ownAddress + ":" + after
}

// Rate gives a member that has just finished the verdicts of its own report, before any pooling.
func (m *Member) Rate() {
	m.Status = report.Unknown
	if m.Report != nil {
		m.Status = m.Report.Status
	}
	m.Causes = m.ownCauses()
}

func rateMembers(members []Member, entries []*entry) {
	for i := range members {
		m := &members[i]
		m.Status, m.Concerns = report.Skipped, nil
		m.Causes = m.ownCauses()
		if m.Report == nil || len(m.Report.Results) == 0 {
			m.Status = report.Unknown
		}
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return a.status.Compare(b.status) })
	for _, e := range entries {
		if e.status.AtLeast(e.Status) {
			e.Status = e.status
		}
		if e.status.AtLeast(report.Unknown) && !slices.Contains(e.Concerns, e.result.ID) {
			e.Concerns = append(e.Concerns, e.result.ID)
		}
	}
}

// findings gives one for all the alarms, and one for each other status.
func (t *topic) findings(d Document) (findings []Finding) {
	rest := t.entries
	if pool := t.catalog[t.id].Pool; pool != nil {
		findings, rest = sampling{pool}.pool(t, d.Kind)
	}
	byStatus := map[report.Status][]*entry{}
	for _, e := range rest {
		status := e.status
		if status == report.Critical {
			status = report.Warning
		}
		byStatus[status] = append(byStatus[status], e)
	}
	for _, status := range report.Statuses() {
		if group := byStatus[status]; len(group) > 0 {
			where, spread := "", report.Anywhere
			if status == report.Warning {
				where, spread = t.apart(group, d)
			}
			finding := t.finding(group, spread)
			finding.StandsApart = where
			findings = append(findings, finding)
		}
	}
	return findings
}

func (t *topic) finding(group []*entry, spread report.Spread) Finding {
	worst := slices.MinFunc(group, func(a, b *entry) int { return a.status.Compare(b.status) })
	finding := Finding{Result: *worst.result, Example: worst.Name}
	finding.Subject = t.subject
	if rejudge := t.catalog[t.id].Rejudge; rejudge != nil && spread != report.Anywhere {
		again := rejudge(report.Sample{Snapshot: &worst.Report.Measurements, Subject: worst.result.Subject}, spread)
		if again != nil {
			finding.Suspects = again.Suspects
			finding.Evidence = again.Evidence
			finding.Fix = again.Fix
		}
	}
	for _, e := range group {
		finding.Members = append(finding.Members, e.Name)
		finding.Unexamined = finding.Unexamined || e.result.Unexamined
	}
	return finding
}
