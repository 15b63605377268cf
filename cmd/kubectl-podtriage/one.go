package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"podtriage/checks/report"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/render"
	"podtriage/cmd/internal/reportfile"
	"podtriage/cmd/internal/verdict"
	"podtriage/internal/version"
)

// runOne examines one pod or node.
func (c *call) runOne(ctx context.Context, target remote.Target) (int, error) {
	runner := c.newRunner(1)
	runner.Live = c.wantsScreen(ctx, target)
	var printErr error
	if c.Output == render.FormatNDJSON {
		runner.Events = func(line []byte) {
			// The pod's report lacks what is added here.
			if printErr == nil && !isReportEvent(line) {
				_, printErr = fmt.Printf("%s\n", line)
			}
		}
	}
	if c.dryRun {
		return verdict.Passed, c.printCommands(ctx, runner, target)
	}
	if err := c.checkRights(ctx, target); err != nil {
		return 0, err
	}
	runner.Announce = c.narrate
	outcome, err := runner.Examine(ctx, target, c.scope())
	if err != nil {
		return 0, err
	}
	rep := outcome.Report
	noteVersion(runner, rep)
	if c.follow {
		if err := c.followTime(ctx, &rep); err != nil {
			return 0, err
		}
	}
	if runner.Events == nil || outcome.Local {
		printErr = c.print(rep)
	} else if printErr == nil {
		printErr = printReportEvent(rep)
	}
	return verdict.ExitCode(rep, c.FailOn), c.saveReport(rep, printErr)
}

func isReportEvent(line []byte) bool { return bytes.HasPrefix(line, []byte(`{"event":"report"`)) }

// printReportEvent ends a stream whose other events the pod has told.
func printReportEvent(rep report.Report) error {
	var events bytes.Buffer
	err := render.Write(&events, render.FormatNDJSON, rep, render.Style{})
	for line := range bytes.Lines(events.Bytes()) {
		if err == nil && isReportEvent(line) {
			_, err = os.Stdout.Write(line)
		}
	}
	return err
}

// newRunner is for so many runs that share the rate and the safety caps.
func (c *call) newRunner(runs int) *remote.Runner {
	runner := &remote.Runner{
		Client: c.client, Image: c.image, PullPolicy: c.pullPolicy, Container: c.container, PodFile: c.podSpec,
		Binaries: c.binaries, BaseImage: c.baseImage, Privileged: c.privileged, Force: c.force, Stacks: c.Options.Stacks,
		Args: c.PodArgs(runs), PID: c.Options.PID, ReadsApp: c.Command.ReadsApp, Deadline: c.Deadline(runs),
		Announce: func(string) {}, Note: onceEach(tell),
	}
	if c.Options.Duration == 0 {
		runner.Watch = remote.Watch(c.Command.Watch)
	}
	return runner
}

func onTerminal() bool { return render.IsTerminal(os.Stdin) && render.IsTerminal(os.Stdout) }

func (c *call) wantsScreen(ctx context.Context, target remote.Target) bool {
	byDefault := c.Output == render.FormatAuto && onTerminal() && os.Getenv("TERM") != "dumb"
	if c.Output != render.FormatTUI && !byDefault {
		return false
	}
	if c.client.In(target.Namespace()).Denied(ctx, "create", podOf(target), "attach") {
		tell("You may not attach to pods (create on pods/attach), so there is no live screen, only the report.")
		return false
	}
	return true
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

func (c *call) printCommands(ctx context.Context, runner *remote.Runner, target remote.Target) error {
	lines, err := runner.Commands(ctx, target, c.scope())
	if err == nil {
		_, err = fmt.Println(strings.Join(lines, "\n"))
	}
	return err
}

func noteVersion(runner *remote.Runner, rep report.Report) {
	if rep.Version != version.String() {
		runner.Note(fmt.Sprintf("The pod ran podtriage %s, and this plugin is %s. The verdicts are the pod's.",
			rep.Version, version.String()))
	}
}

func (c *call) print(rep report.Report) error {
	return render.Write(os.Stdout, c.Output, rep, c.ReportStyle())
}

func (c *call) saveReport(rep report.Report, printErr error) error {
	return c.saveAfter(printErr, func() error { return reportfile.Save(c.Save, rep) })
}

// saveAfter saves even when the printing has failed.
func (c *call) saveAfter(printErr error, save func() error) error {
	if c.Save != "" {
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
	if !c.Output.ForMachines() || render.IsTerminal(os.Stderr) {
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
		_, repeated := said.LoadOrStore(text, true)
		if !repeated {
			say(text)
		}
	}
}
