package kubectl

import (
	"slices"
	"strings"
)

// usualFlags are kubectl's own defaults, where we rely on them. A user's kuberc may set others: its
// suggested interactive delete, for one, deletes nothing without a terminal and still exits with 0.
// The file stays in force otherwise, as it also says which credential plugins may run.
func usualFlags(verb string) []string {
	switch verb {
	case "delete":
		return []string{"--interactive=false", "--dry-run=none"}
	case "create":
		return []string{"--dry-run=none"}
	case "logs":
		return []string{"--follow=false", "--prefix=false", "--timestamps=false", "--tail=-1", "--all-containers=false"}
	case "debug", "exec":
		return []string{"--stdin=false", "--tty=false", "--quiet=false"}
	}
	return nil
}

// overrideKuberc spells out the usual flags that args leave open.
func overrideKuberc(args []string) []string {
	own := args
	if at := slices.Index(args, "--"); at >= 0 {
		own = args[:at]
	}
	open := slices.DeleteFunc(usualFlags(args[0]), func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return slices.ContainsFunc(own, func(arg string) bool { return arg == name || strings.HasPrefix(arg, name+"=") })
	})
	return slices.Concat(own, open, args[len(own):])
}
