package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// inBackground is true after & and under timeout(1), where taking the terminal would stop the process.
func inBackground(terminal *os.File) bool {
	foreground, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground != 0 && int(foreground) != unix.Getpgrp()
}
