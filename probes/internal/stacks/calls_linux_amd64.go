package stacks

import "golang.org/x/sys/unix"

var successors = map[int]int{
	unix.SYS_POLL: unix.SYS_PPOLL, unix.SYS_SELECT: unix.SYS_PSELECT6, unix.SYS_EPOLL_WAIT: unix.SYS_EPOLL_PWAIT,
	unix.SYS_PAUSE: unix.SYS_RT_SIGSUSPEND, unix.SYS_OPEN: unix.SYS_OPENAT,
}
