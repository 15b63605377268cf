// Package hotspot takes thread dumps of a HotSpot JVM over its attach socket, as jstack does, and only with --stacks.
package hotspot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/shared/hsperfdata"
	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

const (
	oldestRelease = 11
	// A dump pauses the JVM, for about 10 ms with 200 threads. These bound the harm.
	maxDumps   = 5
	maxThreads = 2000
	// slowDump is how long a dump may take for another to follow.
	slowDump = 500 * time.Millisecond
	// answerTimeout bounds the wait for the socket, and for a dump.
	answerTimeout = 4 * time.Second

	// dumpRequest is the protocol's version, the command, and its three arguments. The argument -l would
	// name the owner of every java.util.concurrent lock, for a pause in which the whole heap is walked.
	dumpRequest = "1\x00threaddump\x00\x00\x00\x00"
)

var errEnoughDumps = errors.New("another thread dump would pause the JVM for too long")

// jvm is the reader of one process.
type jvm struct {
	process procfs.Process
	status  procfs.Status
	version string
	dumps   int
	// stopped says why the JVM is asked for no more dumps.
	stopped error
}

// Open is the reader.Open of JVMs. It sends one signal at most.
func Open(ctx context.Context, target reader.Target) (reader.Reader, error) {
	mappings, _ := reader.MappedFiles(target.Process) // without them it is no JVM that we may signal
	library := findLibrary(mappings, "libjvm.so")
	if library < 0 {
		return nil, reader.ErrOtherRuntime
	}
	j := &jvm{process: target.Process}
	if findLibrary(mappings, "libj9vm") >= 0 {
		return nil, j.unreadable(record.StacksNoReader, "the JVM is OpenJ9, and podtriage asks only HotSpot")
	}
	if !target.Asked {
		return nil, j.unreadable(record.StacksNotAsked, "a thread dump pauses the JVM for some milliseconds")
	}
	counters, countersErr := readCounters(j.process, mappings[library])
	j.version = counters.Strings[hsperfdata.JavaVersion]
	var release int
	if _, err := fmt.Sscanf(j.version, "%d", &release); err == nil && release < oldestRelease {
		return nil, j.unreadable(record.StacksUnknownVersion, fmt.Sprintf("podtriage asks Java %d and later", oldestRelease))
	}
	err := j.attach(ctx, counters)
	if errors.Is(err, errAttachUnknown) && errors.Is(countersErr, fs.ErrPermission) {
		return nil, j.unreadable(record.StacksRefused, "the JVM has no hsperfdata file, and the kernel does not let us read its memory")
	}
	if danger, ok := errors.AsType[unsafeError](err); ok {
		return nil, j.unreadable(record.StacksUnsafe, danger.Error())
	}
	if errors.Is(err, fs.ErrPermission) {
		return nil, j.unreadable(record.StacksRefused, "only the JVM's own user or root may attach")
	}
	if err != nil {
		return nil, j.unreadable(record.StacksFailed, err.Error())
	}
	return j, nil
}

func findLibrary(mappings []reader.Mapping, prefix string) int {
	return slices.IndexFunc(mappings, func(m reader.Mapping) bool { return strings.HasPrefix(path.Base(m.Path), prefix) })
}

func (j *jvm) unreadable(reason record.StacksUnread, detail string) error {
	return &reader.Unreadable{Runtime: record.RuntimeJVM, Version: j.version, Reason: reason, Detail: detail}
}

func (j *jvm) Info() reader.Info {
	return reader.Info{Runtime: record.RuntimeJVM, Version: j.version, Method: record.StacksFromAttach, MaxSamples: maxDumps}
}

func (j *jvm) Close() {}

func (j *jvm) Sample(ctx context.Context, _ map[int]reader.OSThread) (reader.Sample, error) {
	if j.stopped != nil {
		return reader.Sample{}, j.stopped
	}
	sample, wait, err := j.dump(ctx)
	j.dumps++
	if err != nil {
		j.stopped = fmt.Errorf("the JVM gave no thread dump: %w", err)
		return reader.Sample{}, j.stopped
	}
	if j.dumps == maxDumps || wait > slowDump {
		j.stopped = errEnoughDumps
	}
	return sample, nil
}

// dump also gives the wait for the answer. The JVM answers once it has resumed, so that bounds its pause.
func (j *jvm) dump(ctx context.Context) (sample reader.Sample, wait time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, err := j.connect(ctx)
	if err != nil {
		return sample, 0, err
	}
	defer conn.Close()
	context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) }) // it may be closed by then

	asked := time.Now()
	if _, err := io.WriteString(conn, dumpRequest); err != nil {
		return sample, 0, err
	}
	var result [2]byte
	if _, err := io.ReadFull(conn, result[:]); err != nil {
		return sample, 0, err
	}
	wait = time.Since(asked)
	if string(result[:]) != "0\n" {
		return sample, wait, errors.New("it refused the command")
	}
	sample, err = parseDump(conn)
	return sample, wait, err
}
