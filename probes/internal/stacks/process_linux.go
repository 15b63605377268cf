package stacks

import (
	"context"
	"errors"
	"time"

	"podtriage/probes/internal/kernel/owncpu"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// process is one process of the app, with or without a reader.
type process struct {
	stat      procfs.Stat
	threads   *threadTable
	reader    reader.Reader
	info      reader.Info
	unread    *reader.Unreadable
	lastError error

	attempts, samples int
	usedCPU           time.Duration
	sampledAt         time.Time
	// sightings and dropped are those of the last sample.
	sightings []sighting
	dropped   int
	thinned   bool

	// covered is the time that its samples stand for, and stays is where each thread was last seen.
	covered time.Duration
	stays   map[uint64]stay
}

// sighting is a thread as its runtime and the kernel saw it.
type sighting struct {
	reader.Thread
	kernel record.KernelState
	socket uint32 // the inode of the one that it waits on
}

// is tells the process from a later one with its ID, and from the program that it may have become by exec.
func (p *process) is(stat procfs.Stat) bool {
	samePID := stat.PID == p.stat.PID && stat.Started == p.stat.Started
	// A runtime may rename its process, and must not be asked for its dumps again for that.
	return samePID && (stat.Name == p.stat.Name || p.info.MaxSamples > 0)
}

func (p *process) fail(err error) {
	if !errors.As(err, &p.unread) {
		p.unread = &reader.Unreadable{Reason: record.StacksFailed, Detail: err.Error()}
	}
	p.info.Runtime, p.info.Version = p.unread.Runtime, p.unread.Version
	p.close()
}

func (p *process) close() {
	if p.reader != nil {
		p.reader.Close()
	}
	p.threads.close()
	p.reader, p.sightings = nil, nil
}

// isDue spreads a limited number of samples over the window.
func (p *process) isDue(began time.Time, window time.Duration) bool {
	most := p.info.MaxSamples
	if p.reader == nil || most == 0 {
		return p.reader != nil
	}
	return p.attempts < most && time.Since(began) >= window/time.Duration(most)*time.Duration(p.attempts)
}

// sinceLastSample is the time that the sample just taken stands for. The pause before a sample does not depend on
// what that sample finds, so weighting by it keeps the means fair however the pace changes.
func (p *process) sinceLastSample(now time.Time, tick, window time.Duration) time.Duration {
	last := p.sampledAt
	p.sampledAt = now
	switch {
	case p.info.MaxSamples > 0:
		return window / time.Duration(p.info.MaxSamples)
	case last.IsZero():
		return tick
	}
	return now.Sub(last)
}

// readThreads spares a Go program with very many threads the reading of all. Only the goroutines in a system call have one.
func (p *process) readThreads() map[int]reader.OSThread {
	const many = 256
	if p.info.Runtime == record.RuntimeGo && p.stat.Threads > many && !p.threads.nested {
		return p.threads.readOnly(p.sightings)
	}
	return p.threads.readAll()
}

// sample brings p.sightings up to date. A process that has not run since the last sample is not read at all.
func (p *process) sample(ctx context.Context) (hasRun, ok bool) {
	p.attempts++
	used, err := owncpu.Of(p.stat.PID)
	if err == nil && used == p.usedCPU && p.lastError == nil && p.dropped == 0 {
		p.samples++
		return false, true
	}
	p.usedCPU = used
	sample, err := p.reader.Sample(ctx, p.readThreads())
	if p.lastError = err; err != nil {
		if errors.As(err, new(*reader.Unreadable)) {
			p.fail(err)
		}
		return true, false
	}
	p.samples++
	p.sightings, p.dropped, p.thinned = p.sightings[:0], sample.Dropped, sample.Thinned
	// Goroutines can wait on thousands of sockets, nearly all of them idle.
	socketLookups := 64
	for _, thread := range sample.Threads {
		seen := sighting{Thread: thread}
		kernel := p.threads.byID[thread.OSThread]
		switch {
		case kernel != nil && p.threads.wokeSinceRead(kernel):
			// Its stack may be from before or after. A runtime that is asked says itself what each thread did.
			if p.info.Method == record.StacksFromMemory {
				p.dropped++
				continue
			}
		case kernel != nil:
			seen.kernel, seen.socket = kernel.State, kernel.socket
		case thread.Socket > 0 && socketLookups > 0:
			socketLookups--
			_, seen.socket = p.threads.describeFile(thread.Socket)
		}
		p.sightings = append(p.sightings, seen)
	}
	return true, true
}
