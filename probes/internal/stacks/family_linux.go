package stacks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

const (
	// maxProcesses covers a server with a worker for each core. The eldest are read.
	maxProcesses = 64
	// maxOpenFiles bounds the files of threads that are kept open.
	maxOpenFiles = 256
)

// family follows the processes of the app's container.
type family struct {
	in        *run.Inputs
	files     procfs.ThreadReader
	processes []*process
	tooMany   bool
	// busiest speaks for the container, also after it has exited.
	busiest *process
	opened  int
}

func newFamily(in *run.Inputs) *family {
	return &family{in: in, files: procfs.ThreadReader{MaxOpen: maxOpenFiles}}
}

// survey opens the processes that are new, and closes those that are gone.
func (f *family) survey(ctx context.Context) {
	stats := f.list()
	f.tooMany = f.tooMany || len(stats) > maxProcesses
	stats = stats[:min(len(stats), maxProcesses)]
	f.processes = slices.DeleteFunc(f.processes, func(p *process) bool {
		at := slices.IndexFunc(stats, p.is)
		if at < 0 {
			p.close()
			return true
		}
		p.stat = stats[at]
		return false
	})
	for _, stat := range stats {
		known := slices.ContainsFunc(f.processes, func(p *process) bool { return p.is(stat) })
		if !known && ctx.Err() == nil {
			f.processes = append(f.processes, f.open(ctx, stat))
		}
	}
	for _, p := range f.processes {
		if f.busiest == nil || outranks(p, f.busiest) {
			f.busiest = p
		}
	}
}

// outranks prefers the process that has used more CPU, but never a shell or an init that has hardly run to one with a runtime.
func outranks(p, other *process) bool {
	weight := func(p *process) time.Duration {
		if p.info.Runtime == "" {
			return p.stat.CPU - time.Second
		}
		return p.stat.CPU
	}
	return weight(p) > weight(other)
}

func (f *family) list() []procfs.Stat {
	stats, _ := procfs.Default.Stats() // the sensor app reports the error
	at := slices.IndexFunc(stats, func(s procfs.Stat) bool { return s.PID == f.in.App.PID })
	if at < 0 {
		return nil
	}
	root := stats[at]
	if f.in.Options.PID == 0 && !slices.ContainsFunc(stats, procfs.Default.IsNodeProcess) {
		root = procfs.Default.ContainerRoot(root, stats)
	}
	return slices.DeleteFunc(procfs.FamilyOf(root, stats), procfs.Stat.Zombie)
}

func (f *family) open(ctx context.Context, stat procfs.Stat) *process {
	p := &process{stat: stat, threads: newThreadTable(procfs.Default.Process(stat.PID), &f.files)}
	f.in.Pace.Rest(ctx, time.Second)
	for _, open := range readers {
		opened, err := open(ctx, reader.Target{Process: p.threads.process, Asked: f.in.Options.Stacks})
		switch {
		case errors.Is(err, reader.ErrOtherRuntime):
			continue
		case err != nil:
			p.fail(err)
		default:
			p.reader, p.info = opened, opened.Info()
			f.opened++
		}
		break
	}
	return p
}

func (f *family) hasReader() bool {
	return slices.ContainsFunc(f.processes, func(p *process) bool { return p.reader != nil })
}

func (f *family) close() {
	for _, p := range f.processes {
		p.close()
	}
}

func (f *family) record(stacks *record.Stacks) {
	p := cmp.Or(f.busiest, &process{})
	stacks.Processes, stacks.Thinned = f.opened, stacks.Thinned || f.tooMany
	stacks.Runtime, stacks.Method = p.info.Runtime, p.info.Method
	stacks.Version, stacks.Module = safeName(p.info.Version), safeName(p.info.Module)
	switch {
	case p.unread != nil:
		stacks.Unread, stacks.Detail = p.unread.Reason, safeName(p.unread.Detail)
	case p.info.Runtime == "":
		stacks.Unread = record.StacksNoReader
	case p.samples == 0 && p.lastError != nil:
		stacks.Unread, stacks.Detail = record.StacksFailed, safeName(p.lastError.Error())
	}
}
