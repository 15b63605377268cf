package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"podtriage/checks"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/safetext"
	"podtriage/internal/version"
)

// runOne examines one pod or node.
func (c *call) runOne(ctx context.Context, target remote.Target) (int, error) {
	runner, err := c.newRunner(ctx, 1)
	if err != nil {
		return 0, err
	}
	if runner.Live, err = c.wantsScreen(ctx, target); err != nil {
		return 0, err
	}
	var printErr error
	if c.output == render.FormatNDJSON {
		runner.Events = func(line []byte) {
			if printErr == nil {
				_, printErr = fmt.Printf("%s\n", line)
			}
		}
	}
	if c.dryRun {
		return verdict.Passed, printCommands(ctx, runner, target)
	}
	if err := c.checkRights(ctx, target); err != nil {
		return 0, err
	}
	runner.Announce = c.narrate
	outcome, err := runner.Run(ctx, target)
	if err != nil {
		return 0, err
	}
	report := outcome.Report
	noteVersion(runner, report)
	if runner.Events == nil || outcome.Local {
		printErr = c.print(report)
	}
	return verdict.ExitCode(report, c.failOn), c.saveReport(report, printErr)
}

// newRunner is for so many runs that share the rate and the safety caps.
func (c *call) newRunner(ctx context.Context, runs int) (*remote.Runner, error) {
	p := &c.passed
	podFile, err := p.readPodFile(ctx)
	if err != nil {
		return nil, wrongCall("%v", err)
	}
	runner := &remote.Runner{
		Client: c.client, Image: c.image, PullPolicy: c.pullPolicy, Container: c.container, PodFile: podFile,
		Args: c.remoteArgs(runs), PID: p.pid, ReadsApp: p.command.readsApp, Expected: p.longest(runs),
		Announce: func(string) {}, Note: onceEach(tell),
	}
	if !p.has("duration") {
		runner.Watch = p.command.watch
	}
	for _, operand := range p.operands {
		if safetext.MaskURL(operand) != operand && !c.dryRun {
			runner.Note("A URL seems to hold a secret. Reports mask it, but it stays in the pod's spec, as all arguments do.")
		}
	}
	return runner, nil
}

func (c *call) wantsScreen(ctx context.Context, target remote.Target) (bool, error) {
	terminal := render.IsTerminal(os.Stdin) && render.IsTerminal(os.Stdout)
	switch {
	case c.output == render.FormatTUI && !terminal && !c.dryRun:
		return false, wrongCall("-o tui needs a terminal; use -o text")
	case c.output != render.FormatTUI && (c.output != render.FormatAuto || !terminal || os.Getenv("TERM") == "dumb"):
		return false, nil
	case c.client.In(target.Namespace()).Denied(ctx, "create", podOf(target), "attach"):
		tell("You may not attach to pods (create on pods/attach), so there is no live screen, only the report.")
		return false, nil
	}
	return true, nil
}

// checkRights keeps us from adding a container whose report we could not read, or a pod that we could not delete.
func (c *call) checkRights(ctx context.Context, target remote.Target) error {
	client := c.client.In(target.Namespace())
	if client.Denied(ctx, "get", podOf(target), "log") {
		return errors.New("you lack a right that this needs: get on pods/log, to read the report; nothing was changed")
	}
	if target.Pod == nil && client.Denied(ctx, "delete", "pods", "") {
		return errors.New("you lack a right that this needs: delete on pods, to remove the node's pod afterwards; nothing was changed")
	}
	return nil
}

func podOf(target remote.Target) string {
	if target.Pod == nil {
		return "pods"
	}
	return target.String()
}

func printCommands(ctx context.Context, runner *remote.Runner, target remote.Target) error {
	lines, err := runner.Commands(ctx, target)
	if err == nil {
		_, err = fmt.Println(strings.Join(lines, "\n"))
	}
	return err
}

func noteVersion(runner *remote.Runner, report checks.Report) {
	if report.Version != version.String() {
		runner.Note(fmt.Sprintf("The image holds podtriage %s, and this plugin is %s. The verdicts are the image's.", report.Version, version.String()))
	}
}

func (c *call) print(report checks.Report) error {
	return render.Write(os.Stdout, c.output, report, render.StyleFor(os.Stdout))
}

func (c *call) saveReport(report checks.Report, printErr error) error {
	return c.saveAfter(printErr, func() error { return reportfile.Save(c.save, report) })
}

// saveAfter saves even when the printing has failed.
func (c *call) saveAfter(printErr error, save func() error) error {
	if c.save != "" {
		if err := save(); err != nil {
			return wrongCall("%v", err)
		}
	}
	if printErr != nil {
		return wrongCall("cannot write the report: %v", printErr)
	}
	return nil
}

// narrate tells of progress, unless a program may be reading both streams.
func (c *call) narrate(text string) {
	if !c.output.ForMachines() || render.IsTerminal(os.Stderr) {
		tell(text)
	}
}

func tell(text string) {
	page := render.NewPage(render.StyleFor(os.Stderr))
	page.Paragraph(text)
	_ = page.Flush(os.Stderr)
}

// onceEach drops repeats, as the pods of a fleet tend to have the same to say.
func onceEach(say func(string)) func(string) {
	var said sync.Map
	return func(text string) {
		if _, repeated := said.LoadOrStore(text, true); !repeated {
			say(text)
		}
	}
}
