package applog

import (
	"slices"
	"strings"
	"time"

	"podtriage/probes/record"
)

const (
	// burstGap is the longest pause between the lines that one failure writes: its message, its trace, its access line.
	burstGap = 5 * time.Millisecond
	// maxLines bounds the work on a busy log. From busyLines, the lines themselves say what time
	// they cover, as the log may have been cut or rotated.
	maxLines  = 20_000
	busyLines = 1000
)

// Count reads the output of kubectl logs --timestamps, between two times of the node's clock.
func Count(log string, from, to time.Time) record.Log {
	c := counter{messages: map[string]*record.ErrorLine{}}
	var first, last time.Time
	lines := 0
	for line := range strings.Lines(log) {
		stamp, text, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil || at.Before(from) || at.After(to) || lines == maxLines {
			continue
		}
		if at.Sub(last) > burstGap {
			c.endFailure()
		}
		if lines++; lines == 1 {
			first = at
		}
		last = at
		c.add(text)
	}
	c.endFailure()
	c.WindowS = to.Sub(from).Seconds()
	if lines >= busyLines && last.Sub(first) >= time.Second {
		c.WindowS = last.Sub(first).Seconds()
	}
	return c.Log
}

type counter struct {
	record.Log
	messages map[string]*record.ErrorLine // by shape

	// shapes is those of the lines of the failure that is being read, and reason the line that says most.
	shapes []string
	reason string
	// inTrace is true after a frame, where Python and Ruby name the exception.
	inTrace bool
}

func (c *counter) add(whole string) {
	line := colour.ReplaceAllString(whole[:min(len(whole), maxReadBytes)], "")
	afterFrame := c.inTrace
	c.inTrace = traceFrame.MatchString(line)
	switch status := answerStatus(line); {
	case c.inTrace:
	case status != "":
		c.addAnswer(whole, line, status)
	case isFailure(line), afterFrame && thrown.MatchString(line) && firstGroup(level, line) == "":
		c.addError(whole, line)
	}
}

func (c *counter) addAnswer(whole, line, status string) {
	if strings.Contains(line, "kube-probe/") {
		return
	}
	c.Answers++
	if status[0] != '5' {
		return
	}
	c.ServerErrors++
	if c.Failures == 0 {
		c.Commonest = record.ErrorLine{Text: Message(whole), Count: c.ServerErrors}
	}
}

// addError takes a line that the failure has had already for the start of the next one.
func (c *counter) addError(whole, line string) {
	shape := Shape(line)
	// The chained exceptions of one trace may repeat each other, but never its first line.
	if len(c.shapes) > 0 && (c.shapes[0] == shape || slices.Contains(c.shapes, shape) && !thrown.MatchString(line)) {
		c.endFailure()
	}
	c.shapes = append(c.shapes, shape)
	if c.reason == "" || thrown.MatchString(line) {
		c.reason = whole
	}
}

func (c *counter) endFailure() {
	if len(c.shapes) == 0 {
		return
	}
	text := Message(c.reason)
	shape := Shape(text)
	if c.messages[shape] == nil {
		c.messages[shape] = &record.ErrorLine{Text: text}
	}
	message := c.messages[shape]
	message.Count++
	if c.Failures++; c.Failures == 1 || message.Count > c.Commonest.Count {
		c.Commonest = *message
	}
	c.shapes, c.reason = nil, ""
}
