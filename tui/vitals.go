package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/report"
	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// peerKey starts the key of a peer's card; the address follows.
const peerKey = "peer "

// vitalsPanel shows what the app suffers, and offers its peers as targets.
type vitalsPanel struct{ cardList }

func (p *vitalsPanel) hints(m *model) []hint {
	hints := p.cardList.hints(m)
	if address := p.peer(m); address != "" && m.live() {
		hints = append([]hint{{"t", "try " + address}}, hints...)
	}
	return hints
}

// peer is the one under the cursor or, from elsewhere, the first that has not been tried.
func (p *vitalsPanel) peer(m *model) string {
	if address, chosen := strings.CutPrefix(p.current().key, peerKey); chosen {
		return address
	}
	if v := m.snapshot().Vitals; v != nil && v.Sockets != nil {
		for _, peer := range v.Sockets.Peers {
			if !peer.Probed {
				return peer.Address
			}
		}
	}
	return ""
}

func (p *vitalsPanel) press(m *model, key string) bool {
	if key != "t" {
		return p.cardList.press(m, key)
	}
	if address := p.peer(m); address != "" && m.steerable() {
		if err := m.addTarget(address); err != nil {
			m.refuse(err.Error())
		}
	}
	return true
}

func (p *vitalsPanel) draw(m *model, width, height int) []line {
	v, inner := m.snapshot().Vitals, min(width-listMargins, proseWidth)
	if v == nil {
		return p.show(emptyPanel(m, "", inner), width, height)
	}
	cards := gauges{m: m, width: inner, spaced: height >= tallHeight}.cards(v)
	for _, other := range m.snapshot().OtherContainers {
		if other.Vitals != nil {
			title := []card{note(heading("Container "+other.Name, inner))}
			own := gauges{m: m, container: other.Name, width: inner, spaced: height >= tallHeight}.cards(other.Vitals)
			cards = below(cards, append(title, own...))
		}
	}
	cards = below(cards, resultsWithoutGauge(m, inner))
	if len(cards) == 0 {
		cards = emptyPanel(m, "", inner)
	}
	return p.show(filtered(m, cards), width, height)
}

// gauges draws one container's use of its resources.
type gauges struct {
	m         *model
	container string // empty for the app's
	width     int
	spaced    bool
}

// result is the container's worst for a picture, and for one of the subjects if any are given.
func (g gauges) result(picture string, subjects ...string) *report.Result {
	return g.m.worst(nil, func(r *report.Result) bool {
		subject := strings.TrimPrefix(r.Subject, g.container+":")
		return r.Container == g.container && g.m.catalog.of(r).Picture == picture && (subjects == nil || slices.Contains(subjects, subject))
	})
}

func (g gauges) cards(v *record.Vitals) (cards []card) {
	colour := func(picture string) cells.Style { return colourOf(g.result(picture)) }
	add := func(label, picture string, meters ...line) {
		result := g.result(picture)
		if result == nil && len(meters) == 0 {
			return
		}
		gauge := gaugeCard(label, result, meters, g.width)
		gauge.key += " " + g.container
		cards = append(cards, gauge)
		if g.spaced {
			cards = append(cards, gap())
		}
	}
	resources := cmp.Or(v.Resources, &record.Resources{})
	add("State", display.State)
	add("CPU", display.CPU, cpuMeters(v.CPU, colour(display.CPU), g.width)...)
	if g.container == "" { // the node is the same for all
		add("Node", display.NodeLoad, loadMeter(resources.Load, colour(display.NodeLoad), g.width)...)
	}
	add("Memory", display.Memory, memoryMeter(v.Memory, colour(display.Memory), g.width)...)
	add("Paging", display.Paging, stallMeter(resources.Stalls, colour(display.Paging), g.width)...)
	add("GC", display.GC, heapMeter(resources.Heap, colour(display.GC), g.width)...)
	add("Disk", display.DiskWait)
	add("Volumes", display.DiskSpace, g.volumeMeters(resources.Volumes)...)
	add("Processes", display.Tasks, tasksMeter(resources.Tasks, colour(display.Tasks), g.width)...)
	add("Files", display.Files, filesMeter(v.Files, colour(display.Files), g.width)...)
	add("Zombies", display.Zombies)
	if v.Sockets != nil {
		add("Listening", display.ListenQueues, queueMeters(g.m, v.Sockets.Listeners, g.width)...)
		add("Connects", display.StuckConnects)
		add("Ports", display.Ports)
		cards = append(cards, peerCards(g.m, v.Sockets.Peers, g.width)...)
	}
	return cards
}

// gaugeCard is a labelled summary with its picture under it.
func gaugeCard(label string, result *report.Result, picture []line, width int) card {
	const column = labelWidth + 2
	summary := []line{faint("measuring…")}
	if result != nil {
		summary = wrap(cells.Plain, result.Summary, width-column)
	}
	lines := hang(join(markOf(result), bold(" "+label)), column, summary)
	return card{key: label, result: result, lines: append(lines, hang(nil, 2, picture)...)}
}

func cpuMeters(cpu *record.CPUVitals, style cells.Style, width int) []line {
	if cpu == nil || cpu.LimitCores == 0 {
		return nil
	}
	return []line{
		meter("used", cells.Cyan, cpu.UsedCores, cpu.LimitCores, fmt.Sprintf("%.2f of %.2f cores", cpu.UsedCores, cpu.LimitCores), width-2),
		meter("throttled", style, float64(cpu.ThrottledPeriods), float64(cpu.Periods),
			human.Count(cpu.ThrottledPeriods)+" of "+human.Plural(cpu.Periods, "period"), width-2),
	}
}

func memoryMeter(memory *record.MemoryVitals, style cells.Style, width int) []line {
	if memory == nil || memory.LimitBytes == 0 {
		return nil
	}
	figures := human.Bytes(memory.WorkingSetBytes) + " of " + human.Bytes(memory.LimitBytes)
	return []line{meter("in use", style, float64(memory.WorkingSetBytes), float64(memory.LimitBytes), figures, width-2)}
}

func filesMeter(files *record.FileVitals, style cells.Style, width int) []line {
	if files == nil || files.Limit <= 0 {
		return nil
	}
	figures := human.Count(files.Open) + " of " + human.Count(files.Limit)
	if files.AtMost {
		figures = "at most " + figures
	}
	return []line{meter("open", style, float64(files.Open), float64(files.Limit), figures, width-2)}
}

func queueMeters(m *model, listeners []record.ListenQueue, width int) []line {
	var lines []line
	for _, q := range listeners {
		port := q.Address[strings.LastIndex(q.Address, ":")+1:]
		figures := human.Count(q.PeakQueued) + " queued, backlog " + human.Count(q.Backlog)
		colour := colourOf(m.worstIn(display.ListenQueues, q.Address))
		lines = append(lines, meter("port "+port, colour, float64(q.PeakQueued), float64(max(q.Backlog, 1)), figures, width-2))
	}
	return lines
}

func peerCards(m *model, peers []record.Peer, width int) []card {
	if len(peers) == 0 {
		return nil
	}
	results := make([]*report.Result, len(peers))
	rows := make([][]line, len(peers))
	for i, peer := range peers {
		results[i] = m.worstOn(display.App, peer.Address)
		tried := ""
		if peer.Probed {
			tried = "a target"
		}
		rows[i] = []line{
			join(markOf(results[i]), plain(" "+peer.Address)), plain(human.Count(peer.Established)), plain(human.Count(peer.Stuck)),
			plain(human.Count(peer.Ports)), plain(human.Count(peer.TimeWait)), faint(tried),
		}
	}
	titles, lines := table([]column{
		{title: "  ADDRESS"}, {title: "OPEN"}, {title: "STUCK"}, {title: "PORTS"}, {title: "TIME_WAIT", rank: 1}, {left: true, rank: 2},
	}, rows, width)
	cards := []card{note(heading("The app's peers", width), titles)}
	for i, peer := range peers {
		cards = append(cards, card{key: peerKey + peer.Address, result: results[i], lines: lines[i : i+1]})
	}
	return cards
}
