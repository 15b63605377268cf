// Package threads samples what the threads of a container do. The time that each ran, and waited for
// a CPU, is the kernel's own account. The rest of its time goes to the sleep in which it is seen.
package threads

import (
	"math"
	"time"

	"podtriage/probes/record"
)

type state uint8

const (
	idle state = iota
	running
	waitingForCPU
	inDisk
	inFUSE // a disk wait too, but one that the kernel shows as an ordinary sleep
	inPipeWrite
	onFileLock
	onChild
	onSocket
	sleeping
	inFutex
	states
)

// stalled reports whether the state is a wait that is seldom harmless.
func (s state) stalled() bool {
	return s == inDisk || s == inFUSE || s == inPipeWrite || s == onFileLock
}

// eitherEndOfPipe is where both readers and writers sleep before Linux 5.6.
const eitherEndOfPipe = "pipe_wait"

// sleepIn gives the state of a thread that sleeps in a kernel function. One wait has several names,
// as kernels rename functions and compilers inline them.
func sleepIn(function []byte) (s state, known bool) {
	switch string(function) {
	case "pipe_write", "anon_pipe_write", "fifo_pipe_write", "pipe_wait_writable":
		return inPipeWrite, true
	case "request_wait_answer", "fuse_get_req", "__fuse_request_send", "fuse_simple_request", "__fuse_simple_request", "fuse_chan_send",
		"fuse_lock_inode", "fuse_direct_IO", "fuse_wait_on_page_writeback", "fuse_set_nowrite":
		return inFUSE, true
	case "locks_lock_inode_wait", "flock_lock_inode_wait", "posix_lock_inode_wait", "do_lock_file_wait", "fcntl_setlk",
		"__do_sys_flock", "__se_sys_flock", "__x64_sys_flock", "__arm64_sys_flock", "nfs4_retry_setlk", "nlmclnt_wait", "nlmclnt_block":
		return onFileLock, true
	case "do_wait", "kernel_wait4", "kernel_waitid", "pipe_read", "anon_pipe_read", "fifo_pipe_read", "pipe_wait_readable", eitherEndOfPipe,
		"wait_for_vfork_done", "kernel_clone", "_do_fork": // vfork shows as D, like a wait for a disk
		return onChild, true
	case "wait_woken", "sk_wait_data", "sk_stream_wait_memory", "sk_stream_wait_connect", "inet_wait_for_connect",
		"unix_stream_read_generic", "unix_stream_data_wait", "unix_wait_for_peer", "sock_alloc_send_pskb", "sock_wait_for_wmem",
		"do_sys_poll", "do_poll", "poll_schedule_timeout":
		return onSocket, true
	case "hrtimer_nanosleep", "do_nanosleep", "common_nsleep", "common_nsleep_timens":
		return sleeping, true
	case "futex_wait_queue_me", "futex_wait_queue", "futex_do_wait", "__futex_wait", "futex_wait", "do_futex", "futex_wait_multiple",
		"futex_lock_pi", "futex_wait_requeue_pi", "rt_mutex_wait_proxy_lock", "do_semtimedop", "__do_semtimedop":
		return inFutex, true
	case "ep_poll", "do_epoll_wait", "do_select", "core_sys_select", "sigsuspend", "do_sigtimedwait", "inet_csk_accept",
		"__skb_wait_for_more_packets", // accept on a Unix socket
		"io_cqring_wait", "__refrigerator", "do_freezer_trap":
		return idle, true
	}
	return idle, false
}

// spent is the threads' time in each state, in seconds.
type spent [states]float64

func (s *spent) add(other *spent, weight float64) {
	for i := range s {
		s[i] += weight * other[i]
	}
}

func (s *spent) notIdle() (sum float64) {
	for _, seconds := range s[idle+1:] {
		sum += seconds
	}
	return sum
}

func (s *spent) mean(over time.Duration) record.ThreadStates {
	of := func(which state) float64 { return share(s[which], over) }
	return record.ThreadStates{
		Running: of(running), WaitingForCPU: of(waitingForCPU), InPipeWrite: of(inPipeWrite),
		InDisk: share(s[inDisk]+s[inFUSE], over), InFUSE: of(inFUSE),
		OnFileLock: of(onFileLock), OnChild: of(onChild), OnSocket: of(onSocket), Sleeping: of(sleeping),
		InFutex: of(inFutex), Idle: of(idle),
	}
}

func share(seconds float64, of time.Duration) float64 {
	if of <= 0 {
		return 0
	}
	return math.Round(seconds/of.Seconds()*1e3) / 1e3
}

// tally is time spent over the whole watch, and over the part of it in which requests queued.
type tally struct{ all, queued spent }

func (t *tally) add(other *tally) {
	t.all.add(&other.all, 1)
	t.queued.add(&other.queued, 1)
}

// moment is a time of the watch, and how much of the time up to it requests queued.
type moment struct{ at, queued time.Duration }

// queuedSince is the share of the time since an earlier moment in which requests queued.
func (m moment) queuedSince(earlier moment) float64 {
	if m.at <= earlier.at {
		return 0
	}
	return float64(m.queued-earlier.queued) / float64(m.at-earlier.at)
}

func tallyOf(s spent, queuedShare float64) tally {
	t := tally{all: s}
	t.queued.add(&s, queuedShare)
	return t
}
