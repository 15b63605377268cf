package hotspot

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unique"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// A dump has a paragraph for each thread, and then one for each deadlock:
//
//	"worker-1" #14 prio=5 os_prio=0 cpu=0.41ms elapsed=3.1s tid=0x00007f5c1c1a3000 nid=0x2f waiting for monitor entry
//	   java.lang.Thread.State: BLOCKED (on object monitor)
//		at shop.Bank.transfer(Bank.java:71)
//		- waiting to lock <0x000000062a21f0d8> (a java.lang.Object)
//		- locked <0x000000062a21f0c8> (a java.lang.Object)
//
//	Found one Java-level deadlock:
//	"worker-2":
//	  waiting for ownable synchronizer 0x000000062a21f128, (a java.util.concurrent.locks.ReentrantLock$NonfairSync),
//	  which is held by "worker-3"
var (
	threadLine = regexp.MustCompile(`^"(.*)" #(\d+) (?:\[(\d+)\] )?.* tid=0x[0-9a-f]+(?: nid=(\w+))?`)
	lockLine   = regexp.MustCompile(`^\t- ([a-z ()-]+?) +<(0x[0-9a-f]+)> \(a ([^ )]+)`)
	awaitedBy  = regexp.MustCompile(`^  waiting for ownable synchronizer (0x[0-9a-f]+)`)
)

const (
	dumpTitle = "Full thread dump "
	// maxDumpBytes and maxDumpFrames bound our time and memory. 200 busy threads of a large framework take a tenth of each.
	maxDumpBytes  = 32 << 20
	maxDumpFrames = 100_000
	maxHeldLocks  = 64
)

// javaThread is a thread's paragraph. Its name serves only to find the owners of locks, as it may hold the app's data.
type javaThread struct {
	reader.Thread
	name, state string
	// blocker is the class of the object on which it is parked.
	blocker string
	// released is the monitor that it gave up in Object.wait, which the dump still lists as locked.
	released uint64
}

type dumpParser struct {
	threads []*javaThread
	// current is nil outside a thread's paragraph.
	current *javaThread
	frames  int
	// deadlockedOn is the lock that the list of deadlocks named last.
	deadlockedOn uint64
}

func parseDump(text io.Reader) (reader.Sample, error) {
	limited := &io.LimitedReader{R: text, N: maxDumpBytes}
	lines := bufio.NewScanner(limited)
	var p dumpParser
	titled := false
	for lines.Scan() && p.frames < maxDumpFrames && len(p.threads) < maxDumpFrames {
		titled = titled || strings.HasPrefix(lines.Text(), dumpTitle)
		p.parseLine(lines.Text())
	}
	if err := lines.Err(); err != nil {
		return reader.Sample{}, err
	}
	if !titled {
		return reader.Sample{}, errors.New("its answer is in an unknown format")
	}
	sample := reader.Sample{Thinned: limited.N == 0 || p.frames >= maxDumpFrames}
	for _, thread := range p.threads {
		if len(thread.Frames) > 0 && thread != p.current { // the last is cut short unless an empty line follows it
			sample.Threads = append(sample.Threads, thread.finish())
		}
	}
	return sample, nil
}

func (p *dumpParser) parseLine(line string) {
	switch {
	case line == "":
		p.current = nil
	case line[0] == '"':
		p.startThread(line)
	case p.current == nil:
		p.parseDeadlock(line)
	case strings.HasPrefix(line, "\tat "):
		if len(p.current.Frames) < reader.MaxFrames {
			p.current.Frames = append(p.current.Frames, parseFrame(line[len("\tat "):]))
			p.frames++
		}
	case strings.HasPrefix(line, "\t- "):
		p.current.parseLock(line)
	case strings.HasPrefix(line, "   java.lang.Thread.State: "):
		_, p.current.state, _ = strings.Cut(line, ": ")
	case strings.HasPrefix(line, "   Mounted virtual thread"): // the frames so far were its carrier's
		p.current.Frames, p.current.state = nil, "RUNNABLE"
	}
}

func (p *dumpParser) startThread(line string) {
	p.current = nil
	match := threadLine.FindStringSubmatch(line)
	if match == nil {
		return // one of the JVM's own threads, or a name in the list of deadlocks
	}
	p.current = &javaThread{name: match[1]}
	p.current.ID = number(match[2])
	p.current.OSThread = int(int32(max(number(match[3]), number(match[4]))))
	p.threads = append(p.threads, p.current)
}

// parseFrame takes java.lang.Thread.sleep(java.base@17.0.2/Native Method) or shop.Bank.transfer(Bank.java:71).
func parseFrame(text string) record.Frame {
	function, place, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	// A lambda's class has an address in its name, which differs from run to run: Bank$$Lambda/0x00007f5c.run.
	if class, rest, hidden := strings.Cut(function, "/"); hidden {
		function = class + rest[max(strings.LastIndexByte(rest, '.'), 0):]
	}
	file, line, _ := strings.Cut(place[strings.LastIndexByte(place, '/')+1:], ":")
	if file == "Native Method" || file == "Unknown Source" {
		file = ""
	}
	// Threads share most of their frames, and so their strings.
	return record.Frame{Function: unique.Make(function).Value(), File: unique.Make(file).Value(), Line: int(int32(number(line)))}
}

func (t *javaThread) parseLock(line string) {
	match := lockLine.FindStringSubmatch(line)
	if match == nil {
		return
	}
	switch address := number(match[2]); match[1] {
	case "locked":
		if len(t.Holds) < maxHeldLocks {
			t.Holds = append(t.Holds, address)
		}
	case "waiting to lock", "waiting to re-lock in wait()":
		t.WaitsFor = address
	case "waiting on":
		t.released = address
	case "parking to wait for":
		t.WaitsFor, t.blocker = address, match[3]
	}
}

// parseDeadlock finds the owners of java.util.concurrent's locks, which the threads' own paragraphs do not show.
func (p *dumpParser) parseDeadlock(line string) {
	if match := awaitedBy.FindStringSubmatch(line); match != nil {
		p.deadlockedOn = number(match[1])
	}
	quoted, found := strings.CutPrefix(line, `  which is held by "`)
	if !found || p.deadlockedOn == 0 {
		return
	}
	lock, name := p.deadlockedOn, strings.TrimSuffix(quoted, `"`)
	p.deadlockedOn = 0
	var owners []*javaThread
	for _, thread := range p.threads {
		if thread.name == name && thread.WaitsFor != 0 && thread.WaitsFor != lock {
			owners = append(owners, thread)
		}
	}
	if len(owners) == 1 { // names need not be unique
		owners[0].Holds = append(owners[0].Holds, lock)
	}
}

func (t *javaThread) finish() reader.Thread {
	t.Activity = t.activity()
	t.Holds = slices.DeleteFunc(t.Holds, func(lock uint64) bool { return lock == t.released || lock == t.WaitsFor })
	if t.Activity != record.ActivityLock {
		t.WaitsFor = 0
	}
	return t.Thread
}

// number takes decimal and 0x, and gives 0 for anything else.
func number(text string) uint64 {
	n, _ := strconv.ParseUint(text, 0, 63)
	return n
}
