package tui

import (
	"fmt"
	"strings"

	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// dnsPanel shows each name's way down the search path as a waterfall, and its repeated lookups.
type dnsPanel struct{ cardList }

func hasDNS(m *model) bool {
	measured := m.snapshot().DNS
	return measured != nil && len(measured.Names) > 0
}

func (p *dnsPanel) draw(m *model, width, height int) []line {
	inner := width - listMargins
	if !hasDNS(m) {
		return p.show(emptyPanel(m, addAdvice(m, "a target by its name"), inner), width, height)
	}
	measured := m.snapshot().DNS
	config := measured.Config
	about := fmt.Sprintf("%s; ndots %d, timeout %d s, %s", strings.Join(config.Servers, ", "), config.Ndots, config.TimeoutS, config.Mode)
	cards := []card{note(fact("Resolver", about, inner)...)}
	var names []string
	for _, name := range measured.Names {
		names = append(names, name.Name)
		result := m.worstOn(display.DNS, name.Name)
		title := join(bold(name.Name), faint("  "+strings.Join(name.Addresses, ", ")))
		lines := append([]line{title}, verdict(result, inner)...)
		lines = paragraphs(lines, waterfall(name, inner), sampleTable(name.Samples, inner))
		cards = append(cards, gap(), card{key: name.Name, result: result, lines: lines})
	}
	cards = below(cards, otherSubjects(m, names, inner))
	return p.show(filtered(m, cards), width, height)
}

// waterfall has a row for each query. A name is written once, beside its first.
func waterfall(name record.DNSName, width int) []line {
	const typeWidth, outcomeWidth, timeWidth = 6, 10, 8
	end, nameWidth := 0.0, 0
	for _, step := range name.Steps {
		nameWidth = max(nameWidth, plain(step.Name).Width()+1)
		for _, query := range step.Queries {
			end = max(end, query.StartMS+query.TookMS)
		}
	}
	fixed := typeWidth + outcomeWidth + timeWidth + 1
	nameWidth = max(min(nameWidth, (width-fixed)*3/4), 1)
	room := min(width-fixed-nameWidth, widestBar)
	var lines []line
	for _, step := range name.Steps {
		label := stepName(name.Name, step.Name, nameWidth)
		for _, query := range step.Queries {
			style, kind := queryStyle(query.Outcome), query.Type
			if query.Resend {
				kind += "+"
			}
			start := scaled(query.StartMS, end, room-1)
			length := max(min(scaled(query.TookMS, end, room), room-start), 1)
			lines = append(lines, join(
				label.Left(nameWidth), faint(" "+kind).Left(typeWidth), style.Of(" "+string(query.Outcome)).Left(outcomeWidth),
				plain(human.Millis(query.TookMS)).Right(timeWidth), space(1+start), style.Repeat("■", length),
			))
			label = nil
		}
	}
	return lines
}

// stepName stresses the search domain, and gives up the name before it where room is short.
func stepName(name, absolute string, width int) line {
	domain, found := strings.CutPrefix(absolute, strings.TrimSuffix(name, "."))
	if !found || domain == "." {
		return plain(absolute)
	}
	return join(faint(name).Clip(max(width-plain(domain).Width(), 1)), plain(domain))
}

func queryStyle(outcome record.DNSOutcome) cells.Style {
	switch outcome {
	case record.DNSAnswered:
		return cells.Green
	case record.DNSNoName, record.DNSEmpty, record.DNSPending:
		return cells.Faint
	}
	return cells.Red
}

func sampleTable(samples []record.DNSSample, width int) []line {
	if len(samples) == 0 {
		return nil
	}
	trouble := func(n int) line {
		if n == 0 {
			return faint("0")
		}
		return cells.BoldRed.Of(human.Count(n))
	}
	var rows [][]line
	for _, s := range samples {
		rows = append(rows, []line{
			plain(s.Server), plain(string(s.Mode)), plain(human.Count(s.Lookups)), trouble(s.Stalled), trouble(s.Failed + s.Unreachable),
			plain(human.Millis(s.MedianMS)), plain(human.Millis(s.MaxMS)),
		})
	}
	titles, lines := table([]column{
		{title: "SERVER"}, {title: "MODE", left: true}, {title: "LOOKUPS"}, {title: "STALLED"}, {title: "FAILED", rank: 3},
		{title: "MEDIAN", rank: 2}, {title: "MAX", rank: 1},
	}, rows, width)
	return append([]line{titles}, lines...)
}
