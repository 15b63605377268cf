package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
)

const (
	// briefBars is how many bars a budget gets without --verbose. The last one adds up the rest.
	briefBars = 5
	// namedShares is how many shares a budget's one sentence names.
	namedShares = 2
)

// Bar is one share of a request's time.
type Bar struct {
	Share float64
	MS    float64 // 0 for a worker, which has no requests to time
	Name  string
}

// Amount is the bar's time or, for a worker, its share.
func (b Bar) Amount() string {
	if b.MS == 0 {
		return Percent(b.Share)
	}
	return human.Millis(b.MS)
}

// Scale gives a share of so many cells, whatever number a loaded report holds.
func Scale(share float64, cells int) int {
	if share > 0 {
		return int(math.Round(min(share, 1) * float64(cells)))
	}
	return 0
}

// Percent is a whole number, since samples give no finer share.
func Percent(share float64) string {
	if share > 0 && Scale(share, 100) == 0 {
		return "<1%"
	}
	return fmt.Sprintf("%d%%", Scale(share, 100))
}

// shareWords names each kind of share: briefly for a sentence, and in full for a bar.
var shareWords = map[report.ShareKind]struct{ brief, full string }{
	report.ShareCPU:        {"CPU", "the app's own CPU"},
	report.ShareThrottled:  {"throttled", "throttled by the CPU limit"},
	report.ShareCPUWait:    {"waiting for a CPU", "waiting for a free CPU"},
	report.ShareGC:         {"GC", "garbage collection"},
	report.ShareMemory:     {"paging", "paging at the memory limit"},
	report.ShareDisk:       {"disk", "disk"},
	report.ShareLog:        {"logging", "writing to a full log pipe"},
	report.ShareLock:       {"lock", "waiting for a lock"},
	report.ShareSleep:      {"sleep", "sleeping"},
	report.ShareDNS:        {"DNS", "DNS lookups"},
	report.ShareConnect:    {"connecting", "connecting"},
	report.ShareRetransmit: {"retransmits", "retransmits"},
	report.ShareNagle:      {"Nagle delay", "Nagle's wait for a delayed ACK"},
	report.SharePeer:       {"a peer", "a peer"},
	report.ShareClient:     {"slow clients", "clients that read slowly"},
	report.ShareUnseen:     {"not seen", "not seen"},
}

// ShareName says what holds a share, as in "Service db" or "retransmits, Service db".
func ShareName(share report.TimeShare) string {
	name := cmp.Or(shareWords[share.Kind].full, string(share.Kind)) // a later release may know more kinds
	subject := cmp.Or(share.Name, share.Subject)
	switch {
	case share.Kind == report.SharePeer && subject != "":
		name = subject
	case share.Kind == report.ShareCPU && share.Container != "":
		name = "CPU"
	case subject != "":
		name += ", " + subject
	}
	if share.Container != "" {
		name += ", in container " + share.Container
	}
	return name
}

// BriefShare is as in "80% db".
func BriefShare(share report.TimeShare) string {
	name := cmp.Or(shareWords[share.Kind].brief, string(share.Kind))
	if share.Kind == report.SharePeer {
		name = cmp.Or(strings.TrimPrefix(share.Name, "Service "), share.Subject, name)
	} else if share.Container != "" {
		name += " in " + share.Container
	}
	return Percent(share.Share) + " " + name
}

// RepeatedCalls is the round trips behind a share, or 0 for one call a request or fewer.
func RepeatedCalls(share report.TimeShare) int {
	if trips := math.Round(share.RoundTrips); trips > 1 {
		return int(trips)
	}
	return 0
}

// BudgetSentence is as in "Requests take 16 ms: 80% db, 15% CPU". It has no full stop.
func BudgetSentence(budget *report.Budget) string {
	var largest []string
	for _, share := range budget.Shares[:min(len(budget.Shares), namedShares)] {
		largest = append(largest, BriefShare(share))
	}
	switch {
	case budget.Worker && largest == nil:
		return "It serves no requests, and was idle"
	case budget.Worker:
		return "It serves no requests, and its time is " + strings.Join(largest, ", ")
	case largest == nil:
		return Capitalize(budget.WhyUntimed())
	}
	return "Requests take " + human.Millis(budget.RequestMS) + ": " + strings.Join(largest, ", ")
}

// BudgetParts are the ranked bars of all requests, and of the slowest ones if they have their own.
func BudgetParts(budget *report.Budget, verbose bool) []Part {
	if budget == nil {
		return nil
	}
	var card Card
	card.Add(Part{Role: Time, Label: "Time", Bars: bars(budget.Shares, verbose)})
	if slow := budget.Slowest; slow != nil {
		lead := fmt.Sprintf("%s of the requests take %s:", human.Percent(slow.Fraction), human.Millis(slow.RequestMS))
		card.Add(Part{Role: Time, Label: "Slowest", Lines: []string{lead}, Bars: bars(slow.Shares, verbose)})
	}
	if verbose && len(budget.Shares) > 0 {
		basis := "From " + human.Plural(budget.Samples, "sample")
		if !budget.Worker {
			basis += fmt.Sprintf(", at %.1f requests a second", budget.RequestsPerSecond)
		}
		card.Add(Line("Basis", basis+"."))
	}
	return card.Parts
}

func bars(shares []report.TimeShare, verbose bool) []Bar {
	var all []Bar
	for _, share := range shares {
		name := ShareName(share)
		if calls := RepeatedCalls(share); calls > 0 {
			name += ": " + human.Plural(calls, "round trip")
			if share.MS > 0 {
				name += " of " + human.Millis(share.MS/share.RoundTrips)
			}
		}
		all = append(all, Bar{Share: share.Share, MS: share.MS, Name: name})
	}
	if verbose {
		return all
	}
	return FewerBars(all, briefBars)
}

// FewerBars keeps at most so many, and at least two. The last adds up the rest, so that the sum stays whole.
func FewerBars(all []Bar, most int) []Bar {
	most = max(most, 2)
	if len(all) <= most {
		return all
	}
	rest := Bar{Name: "all else"}
	for _, bar := range all[most-1:] {
		rest.Share += bar.Share
		rest.MS += bar.MS
	}
	return append(slices.Clone(all[:most-1]), rest)
}

// AppBudget is the budget of the examined container, or nil if its time was not measured.
func AppBudget(rep *report.Report) *report.Budget {
	if rep == nil || len(rep.Budgets) == 0 {
		return nil
	}
	return &rep.Budgets[0]
}

// BudgetOf finds the budget of which a diagnosis holds a share, or nil. A sidecar's fault
// belongs to the app's budget only if the app's requests spend time in that sidecar.
func BudgetOf(rep *report.Report, d *report.Diagnosis) *report.Budget {
	app := AppBudget(rep)
	if app == nil || d.Share == 0 {
		return nil
	}
	spentThere := func(share report.TimeShare) bool { return share.Container == d.Container }
	if d.Container == "" || app.Container == "" || slices.ContainsFunc(app.Shares, spentThere) {
		return app
	}
	if own := slices.IndexFunc(rep.Budgets, func(b report.Budget) bool { return b.Container == d.Container }); own >= 0 {
		return &rep.Budgets[own]
	}
	return nil
}
