package proctext

import "slices"

// IsShell reports whether a process's name is that of a POSIX shell.
func IsShell(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "zsh", "ksh"}, name)
}
