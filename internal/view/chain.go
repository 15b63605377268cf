package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/human"
)

// addChain puts the path that --follow took under the headline of the diagnosis that it explains, or else on a card of its own.
func addChain(rep *report.Report, answer *Section) {
	chain := rep.Chain
	if chain == nil || len(chain.Hops) == 0 {
		return
	}
	path := Line("Path", PathText(rep))
	if chain.End != "" {
		path.Lines = append(path.Lines, plainLine(chain.End))
	}
	at := slices.IndexFunc(answer.Cards, func(c Card) bool { return c.Diagnosis != nil && c.Diagnosis.Subject == chain.Hops[0].Peer })
	if at < 0 {
		answer.Cards = append(answer.Cards, Card{Status: report.Info, Headline: "Where the time goes", Parts: []Part{path}})
		return
	}
	card := &answer.Cards[at]
	card.Parts = slices.Insert(card.Parts, 0, path)
	if chain.Root != nil {
		// The path ends in the root's cause, and gives the shares.
		card.Parts = slices.DeleteFunc(card.Parts, func(p Part) bool { return p.Role == Cause || p.Role == Time })
	}
}

// PathText is as in "web → Service api (3 of 3 pods, 99%) → Service db (99%) → lock".
func PathText(rep *report.Report) string {
	steps := []string{rep.Pod}
	for _, hop := range rep.Chain.Hops {
		step := cmp.Or(hop.Name, hop.Peer)
		if facts := hopFacts(hop); len(facts) > 0 {
			step += " (" + strings.Join(facts, ", ") + ")"
		}
		steps = append(steps, step)
	}
	if root := rep.Chain.Root; root != nil {
		steps = append(steps, string(root.Cause))
	}
	return strings.Join(steps, " → ")
}

func hopFacts(hop report.Hop) (facts []string) {
	switch {
	case hop.Pods <= 1 || hop.Examined == 0:
	case len(hop.Slow) == 0:
		facts = append(facts, human.Plural(hop.Examined, "pod"))
	case len(hop.Slow) == 1:
		facts = append(facts, fmt.Sprintf("%s, 1 of %s", hop.Slow[0], human.Plural(hop.Examined, "pod")))
	default:
		facts = append(facts, fmt.Sprintf("%d of %s", len(hop.Slow), human.Plural(hop.Examined, "pod")))
	}
	if hop.Examined > 0 && hop.Examined < hop.Pods {
		facts = append(facts, fmt.Sprintf("%d more not examined", hop.Pods-hop.Examined))
	}
	switch {
	case hop.OfSlowest:
		facts = append(facts, Percent(hop.Share)+" of the slowest")
	case hop.Share > 0:
		facts = append(facts, Percent(hop.Share))
	}
	return facts
}

// followedPods lists every pod that --follow came to, with its verdict.
func followedPods(rep *report.Report) Section {
	table := Table{Columns: []string{"Pod", "Behind", "Verdict"}}
	for _, f := range rep.Followed {
		name := f.Pod
		if f.Namespace != rep.Namespace {
			name = f.Namespace + "/" + f.Pod
		}
		table.Rows = append(table.Rows, Row{Status: f.Status, Cells: []string{name, cmp.Or(f.Service, f.Peer), followedVerdict(f)}})
	}
	return Section{Title: "Followed pods", Table: table}
}

func followedVerdict(f report.Followed) string {
	verdict := "no cause found"
	switch {
	case f.Error != "":
		return "not examined: " + f.Error
	case len(f.Diagnoses) > 0:
		verdict = CauseName(f.Diagnoses[0])
	case f.Status == report.Unknown:
		verdict = "inconclusive"
	}
	if f.Budget != nil && f.Budget.RequestMS > 0 {
		verdict += "; " + human.Millis(f.Budget.RequestMS)
	}
	return verdict
}
