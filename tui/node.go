package tui

import (
	"cmp"
	"fmt"
	"strings"

	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// nodePanel shows conntrack, the SNAT rules, the load of execs and the busiest pods.
type nodePanel struct{ cardList }

func hasNode(m *model) bool {
	node := m.snapshot().Node
	return node != nil && (node.Conntrack != nil || node.SNAT != nil || node.ExecLoad != nil)
}

func (p *nodePanel) draw(m *model, width, height int) []line {
	inner := min(width-listMargins, proseWidth)
	if !hasNode(m) {
		return p.show(emptyPanel(m, "", inner), width, height)
	}
	node := m.snapshot().Node
	var cards []card
	add := func(label, name string, picture []line) {
		if result := m.worstIn(name); result != nil || len(picture) > 0 {
			cards = append(cards, gaugeCard(label, result, picture, inner), gap())
		}
	}
	add("Conntrack", display.Conntrack, conntrackLines(node.Conntrack, inner-2))
	add("SNAT", display.SNATRules, ruleLines(node.SNAT, inner-2))
	add("Execs", display.ExecLoad, loadLines(node, inner-2))
	add("Pods", display.Pods, podLines(node.Pods, inner-2))
	cards = append(cards, resultsWithoutGauge(m, inner)...)
	return p.show(filtered(m, cards), width, height)
}

func conntrackLines(c *record.Conntrack, width int) []line {
	if c == nil || c.Absent || c.Unread != "" {
		return nil
	}
	counters := fmt.Sprintf("insert_failed %s, drop %s, early_drop %s",
		human.Count(c.InsertFailed), human.Count(c.Drops), human.Count(c.EarlyDrops))
	lines := fact("this run", counters, width)
	if c.MaxEntries > 0 {
		figures := human.Count(c.Entries) + " of " + human.Count(c.MaxEntries)
		lines = append(lines, meter("table", cells.Cyan, float64(c.Entries), float64(c.MaxEntries), figures, width))
	}
	return lines
}

func ruleLines(snat *record.SNAT, width int) []line {
	if snat == nil || len(snat.Rules) == 0 {
		return nil
	}
	var rows [][]line
	for _, rule := range snat.Rules {
		random := cells.Yellow.Of("no")
		if rule.FullyRandom {
			random = cells.Green.Of("yes")
		}
		chain := rule.Family + " " + rule.Table + " " + rule.Chain
		rows = append(rows, []line{plain(chain), random, plain(rule.Action), faint(rule.Backend)})
	}
	titles, lines := table([]column{
		{title: "CHAIN"}, {title: "FULLY RANDOM", left: true},
		{title: "ACTION", left: true, rank: 2}, {title: "BACKEND", left: true, rank: 1},
	}, rows, width)
	return append([]line{titles}, lines...)
}

func loadLines(node *record.Node, width int) []line {
	if node.ExecLoad == nil || node.WatchedS <= 0 {
		return nil
	}
	var lines []line
	for _, daemon := range node.ExecLoad.Daemons {
		cores := (daemon.CPUMS + daemon.ChildrenCPUMS) / 1000 / node.WatchedS
		figures := human.Percent(cores) + " of a core"
		if daemon.ChildrenCPUMS > 0 {
			figures += ", with children"
		}
		lines = append(lines, meter(daemon.Name, cells.Cyan, cores, 1, figures, width))
	}
	var rows [][]line
	for _, c := range node.ExecLoad.Busiest {
		name := cmp.Or(strings.Trim(c.Namespace+"/"+c.Pod+"/"+c.Container, "/"), c.ID)
		rows = append(rows, []line{plain(name), plain(human.Count(c.Execs)), plain(fmt.Sprintf("%.1f", float64(c.Execs)/node.WatchedS))})
	}
	if len(rows) == 0 {
		return lines
	}
	titles, busiest := table([]column{{title: "CONTAINER"}, {title: "EXECS"}, {title: "A SECOND"}}, rows, width)
	return append(append(lines, titles), busiest...)
}

func podLines(load *record.PodLoad, width int) []line {
	if load == nil || len(load.Busiest) == 0 || load.WatchedMS <= 0 {
		return nil
	}
	seconds := load.WatchedMS / 1000
	var rows [][]line
	for _, pod := range load.Busiest {
		rows = append(rows, []line{
			plain(cmp.Or(strings.Trim(pod.Namespace+"/"+pod.Pod, "/"), pod.UID)), plain(fmt.Sprintf("%.0fm", pod.CPUMS/seconds)),
			plain(fmt.Sprintf("%.0f", float64(pod.Operations)/seconds)), plain(human.Bytes(int64(float64(pod.Bytes) / seconds))),
		})
	}
	titles, lines := table([]column{{title: "POD"}, {title: "CPU"}, {title: "IOPS"}, {title: "A SECOND", rank: 1}}, rows, width)
	return append([]line{titles}, lines...)
}
