package tui

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// widestTable holds the longest name that a Service can have.
const widestTable = 104

// environmentPanel shows the room left before exec fails, and the Services that take it.
type environmentPanel struct {
	order   serviceOrder
	source  int // among those that have Services
	sources int
	result  *report.Result

	// rows is sorted and filtered once for each listing, and only those in view are drawn.
	rows          []record.LinkedService
	listed        listing
	at, top, page int
}

type listing struct {
	measured *record.Env
	origin   record.Origin
	order    serviceOrder
	filter   string
}

type serviceOrder int

const (
	byBytes serviceOrder = iota
	byName
	byAddress
	byPorts
	byVariables
	serviceOrders
)

func (o serviceOrder) compare(a, b record.LinkedService) int {
	first := 0
	switch o {
	case byBytes:
		first = cmp.Compare(b.Bytes, a.Bytes)
	case byAddress:
		left, _ := netip.ParseAddr(a.Address) // what is no address comes first
		right, _ := netip.ParseAddr(b.Address)
		first = left.Compare(right)
	case byPorts:
		first = cmp.Compare(b.Ports, a.Ports)
	case byVariables:
		first = cmp.Compare(b.Variables, a.Variables)
	}
	return cmp.Or(first, strings.Compare(a.Name, b.Name))
}

func (p *environmentPanel) finding() *report.Result { return p.result }

func (p *environmentPanel) hints(m *model) []hint {
	hints := []hint{{"/", "filter"}, {"o", "sort"}}
	if p.sources > 1 {
		hints = append(hints, hint{"e", "other source"})
	}
	return append(hints, findingHints(m, p.result)...)
}

func (p *environmentPanel) press(_ *model, key string) bool {
	rows, moved := motion(key, p.page)
	switch {
	case moved:
		p.at += rows
	case key == "o":
		p.order = (p.order + 1) % serviceOrders
	case key == "e":
		p.source++
	default:
		return false
	}
	return true
}

func (p *environmentPanel) draw(m *model, width, height int) []line {
	measured, inner := m.snapshot().Env, width-listMargins
	p.result = m.worstOn(display.Environment)
	if measured == nil {
		return new(cardList).show(emptyPanel(m, "", inner), width, height)
	}
	var gauges []line
	var linked []record.Environment
	for _, env := range measured.Sources {
		gauges = append(gauges, limitGauge(m, env, inner, height >= roomyHeight)...)
		if len(env.Heaviest) > 0 {
			linked = append(linked, env)
		}
	}
	lines := append(shorten(verdict(p.result, inner), 2, inner), gauges...)
	if height >= roomyHeight {
		lines = append(paragraphs(verdict(p.result, inner), gauges), nil)
	}
	lines = hang(nil, 2, lines)
	p.sources = len(linked)
	if p.sources == 0 {
		return append(lines, faint("  No Service links were seen."))
	}
	env := linked[p.source%p.sources]
	p.list(m, env)
	lines = append(lines, join(space(2), heading(p.title(m, env), min(inner, widestTable))))
	if len(p.rows) == 0 {
		return append(lines, faint("  Nothing matches the filter."))
	}
	return append(lines, p.drawServices(env, width, height-len(lines))...)
}

func whose(origin record.Origin) string {
	switch origin {
	case record.OriginSelf:
		return "ours"
	case record.OriginApp:
		return "the app's"
	}
	return "the file's"
}

func limitGauge(m *model, env record.Environment, width int, roomy bool) []line {
	label := whose(env.Origin)
	label = strings.ToUpper(label[:1]) + label[1:]
	if env.Obstacle != "" {
		return []line{join(faint(label).Left(labelWidth), cells.Magenta.Of("? "), plain("not read: "+describeObstacle(env.Obstacle)))}
	}
	result := m.worstIn(display.ExecLimit, string(env.Origin))
	figures := fmt.Sprintf("%s of %s exec limit", human.Bytes(env.UsedBytes), human.Bytes(env.LimitBytes))
	lines := []line{meter(label, colourOf(result), float64(env.UsedBytes), float64(env.LimitBytes), figures, min(width, widestTable))}
	if !roomy {
		return lines
	}
	counts := human.Plural(env.Variables, "variable") + ", " + human.Plural(env.LinkVariables, "link")
	if left, known := m.headroom(result); known {
		counts += "; room for " + human.Plural(int(left), "more Service")
	}
	return append(lines, hang(nil, labelWidth, wrap(cells.Faint, counts, width-labelWidth))...)
}

func describeObstacle(obstacle record.Obstacle) string {
	switch obstacle {
	case record.ObstacleNoProcess:
		return "its process is not visible"
	case record.ObstacleDenied:
		return "access was denied"
	case record.ObstacleOverwritten:
		return "the process has overwritten it"
	}
	return string(obstacle)
}

func servicesOf(env record.Environment) []record.LinkedService {
	if len(env.AllServices) > 0 {
		return env.AllServices
	}
	return env.Heaviest
}

func (p *environmentPanel) list(m *model, env record.Environment) {
	wanted := listing{m.snapshot().Env, env.Origin, p.order, m.tab.filter}
	if wanted == p.listed {
		return
	}
	p.listed = wanted
	p.rows = p.rows[:0]
	p.at = 0
	for _, service := range servicesOf(env) {
		if m.matches(service.Name) || m.matches(service.Address) {
			p.rows = append(p.rows, service)
		}
	}
	slices.SortStableFunc(p.rows, p.order.compare)
}

func (p *environmentPanel) title(m *model, env record.Environment) string {
	title := human.Plural(env.Services, "Service")
	if kept := len(servicesOf(env)); kept < env.Services {
		title = fmt.Sprintf("The %d heaviest of %s", kept, title)
	}
	if p.sources > 1 {
		title += " in " + whose(env.Origin)
	}
	if m.tab.filter != "" {
		title += ": " + human.Count(len(p.rows)) + " shown"
	}
	return title
}

func (p *environmentPanel) drawServices(env record.Environment, width, height int) []line {
	p.page = max(height-1, 1)
	p.at = max(min(p.at, len(p.rows)-1), 0)
	p.top = max(min(max(p.top, p.at-p.page+1), p.at, len(p.rows)-p.page), 0)

	// The widths do not depend on the rows in view, so that nothing shifts while scrolling.
	const countWidth, sizeWidth, countsFrom = 7, 8, 70
	inner := min(width-listMargins, widestTable)
	addressWidth := len("  255.255.255.255")
	if strings.Contains(env.Heaviest[0].Address, ":") {
		addressWidth = inner / 3
	}
	row := func(name, address, ports, variables, bytes line) line {
		if inner < countsFrom {
			return join(name.Left(inner-addressWidth-sizeWidth), space(2), address.Left(addressWidth-2), bytes.Right(sizeWidth))
		}
		return join(name.Left(inner-addressWidth-2*countWidth-sizeWidth), space(2), address.Left(addressWidth-2),
			ports.Right(countWidth), variables.Right(countWidth), bytes.Right(sizeWidth))
	}
	title := func(text string, order serviceOrder) line {
		if order == p.order {
			return bold(text + "↓")
		}
		return faint(text)
	}
	titles := row(title("NAME", byName), title("ADDRESS", byAddress), title("PORTS", byPorts),
		title("VARS", byVariables), title("SIZE", byBytes))
	lines := []line{join(space(2), titles)}
	for i, service := range p.rows[p.top:min(p.top+p.page, len(p.rows))] {
		cursor, style := space(2), cells.Plain
		if p.top+i == p.at {
			cursor, style = cells.Cyan.Of("▌ "), cells.Bold
		}
		text := row(style.Of(service.Name), style.Of(service.Address), style.Of(human.Count(service.Ports)),
			style.Of(human.Count(service.Variables)), style.Of(human.Bytes(service.Bytes)))
		lines = append(lines, join(cursor, text, scrollBar(i, p.top, p.page, len(p.rows))))
	}
	return lines
}
