package main

import (
	"context"
	"os"
	"strings"

	"podtriage/cmd/internal/demo"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/human"
)

// runDemo stages faults and measures them. It passes when the ordinary sensors find every one.
func runDemo(ctx context.Context, c *call) (int, error) {
	stage, err := demo.Open(c.Operands)
	if err != nil {
		return 0, err
	}
	defer stage.Close()
	var stories []string
	for _, fault := range stage.Faults() {
		stories = append(stories, fault.Story)
	}
	c.Options = stage.Options
	c.narrate("Demo: staging " + strings.Join(stories, "; ") + ". The faults are real, and so are the measurements.")
	report, err := c.measure(ctx)
	if err != nil {
		return 0, err
	}
	missed := stage.Missed(report)
	switch {
	case len(missed) == 0:
		c.narrate("Demo: found every staged fault. All of them are taken down again.")
		return verdict.Passed, nil
	case !report.Complete:
		return verdict.Incomplete, nil
	default:
		c.narrate("Demo: did not find " + human.List(missed) + ".")
		return verdict.Failed, nil
	}
}

// narrate writes a line about the demo to standard error, unless that may be a log that a program parses.
func (c *call) narrate(text string) {
	if c.Output.ForMachines() && !render.IsTerminal(os.Stderr) {
		return
	}
	page := render.NewPage(render.StyleFor(os.Stderr))
	page.Paragraph(text)
	_ = page.Flush(os.Stderr)
}
