package tui

import (
	"cmp"
	"fmt"
	"slices"

	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// activity is what some threads do. Each has a character of its own, so a bar needs no colour.
type activity struct {
	threads float64
	name    string
	char    string
	style   cells.Style
}

// restingActivities are the last of the list. Most threads of most apps are there.
const restingActivities = 2

func activities(s record.ThreadStates) []activity {
	return []activity{
		{s.Running, "running", "█", cells.Green},
		{s.WaitingForCPU, "wait for CPU", "▒", cells.Yellow},
		{s.InDisk, "disk wait", "D", cells.Yellow},
		{s.InPipeWrite, "pipe write", "P", cells.Yellow},
		{s.OnFileLock, "file lock", "L", cells.Yellow},
		{s.OnChild, "on a child", "c", cells.Cyan},
		{s.OnSocket, "on a socket", "s", cells.Cyan},
		{s.Sleeping, "sleeping", "z", cells.Cyan},
		{s.InFutex, "in a futex", "╌", cells.Faint},
		{s.Idle, "idle", "·", cells.Faint},
	}
}

// addThreads shows the mean of all threads, which is also the key to the bars, and a bar for each group.
func (c *waitColumn) addThreads(threads *record.Threads) {
	if threads == nil {
		return
	}
	legend := []line{bold(human.Plural(threads.Count, "thread"))}
	for _, a := range activities(threads.Mean) {
		if mean := fmt.Sprintf("%.1f", a.threads); mean != "0.0" {
			legend = append(legend, join(a.style.Of(a.char), plain(" "+mean+" "+a.name)))
		}
	}
	lines := flow(legend, c.width-2)
	if threads.WaitsHidden {
		lines = append(lines, wrap(cells.Faint, "The kernel hides what they sleep on, so that counts as idle.", c.width-2)...)
	}
	result := c.m.worstIn(display.Threads)
	c.add(display.Threads, result, lines)

	nameWidth := 0
	for _, group := range threads.Groups {
		nameWidth = max(nameWidth, groupName(group).Width())
	}
	nameWidth = min(nameWidth, c.width/2)
	for i, group := range threads.Groups {
		row := join(space(2), groupName(group).Left(nameWidth), space(1), groupBar(group.Mean, c.width-nameWidth-3))
		c.cards = append(c.cards, card{key: fmt.Sprint("group ", i), result: result, lines: []line{row}})
	}
}

func largest(all []activity) activity {
	return slices.MaxFunc(all, func(a, b activity) int { return cmp.Compare(a.threads, b.threads) })
}

func groupName(group record.ThreadGroup) line {
	return join(plain(group.Name), faint(" ×"+human.Count(group.Threads)))
}

// groupBar shares a width out among the activities and, given room, names the largest,
// but for rest if any other shows in the bar.
func groupBar(mean record.ThreadStates, width int) line {
	const captionWidth, leastBar = 18, 12
	all := activities(mean)
	total := 0.0
	for _, a := range all {
		total += a.threads
	}
	var caption line
	if width >= captionWidth+leastBar && total > 0 {
		most := largest(all[:len(all)-restingActivities])
		if scaled(most.threads, total, width-captionWidth) == 0 {
			most = largest(all)
		}
		caption = faint(fmt.Sprintf(" %3d%% %s", scaled(most.threads, total, 100), most.name))
		width -= captionWidth
	}
	var bar line
	sum := 0.0
	for _, a := range all {
		sum += a.threads
		bar = join(bar, a.style.Repeat(a.char, scaled(sum, total, width)-bar.Width()))
	}
	return join(bar, caption)
}
