package place

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"syscall"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/shared/hsperfdata"
	"podtriage/probes/internal/shared/place/appfinder"
	"podtriage/probes/record"
)

// defaultCapabilities is what containerd and Docker grant to root.
const defaultCapabilities = 0xa80425fb

func firstApp(found []appfinder.Process) *record.App {
	if len(found) == 0 {
		return &record.App{}
	}
	app, err := describeApp(found[0].PID)
	if err != nil {
		return &record.App{}
	}
	const maxOthers = 8
	for _, other := range found[1:min(len(found), 1+maxOthers)] {
		app.Others = append(app.Others, safetext.Escape(fmt.Sprintf("%s (process %d)", other.Name, other.PID)))
	}
	return app
}

func describeApp(pid int) (*record.App, error) {
	process := procfs.Default.Process(pid)
	stat, statErr := process.Stat()
	status, statusErr := process.Status()
	if err := errors.Join(statErr, statusErr); err != nil {
		return nil, err
	}
	container := process.Container()
	app := &record.App{
		PID: pid, Name: safetext.Escape(stat.Name), Container: safetext.Escape(container.Name),
		UID: status.UID.Effective, GID: status.GID.Effective,
		SameContainer: container.Name != "" && container == procfs.Default.Self().Container(),
	}
	_, err := os.Stat(process.Path("root/."))
	if err == nil {
		app.Readable, app.NoShell = true, lacksShell(process)
	}
	denied := errors.Is(err, fs.ErrPermission)
	app.OtherProfile = denied && hasOtherProfile(process)
	ours, _ := procfs.Default.Self().Status() // if it cannot be read, assume no capabilities
	app.Needs = accessNeeded(status, seemsDumpable(process, status), denied && isRootLike(ours, status))
	app.StacksNeedPtrace = yamaTakesPtrace() && !noStacksInMemory.MatchString(stat.Name) &&
		hsperfdata.Path(process) == "" // with that file, a JVM can be asked with no look at its memory
	return app, nil
}

// noStacksInMemory matches the programs for which SYS_PTRACE would gain no stacks. Their names show without any access.
var noStacksInMemory = regexp.MustCompile(`^(node|nodejs|dotnet|nginx|ruby[0-9.]*|php.*)$`)

// yamaTakesPtrace is false at scope 3 too, where no capability helps.
func yamaTakesPtrace() bool {
	scope, _ := procfs.Default.Sysctl("kernel/yama/ptrace_scope") // a kernel without Yama has no such file
	return scope == "1" || scope == "2"
}

// hasOtherProfile reports whether AppArmor confines us under another profile than the process. Anyone may read the labels.
func hasOtherProfile(process procfs.Process) bool {
	ours, _ := procfs.Default.Self().ReadFile("attr/current") // empty with no security module
	its, err := process.ReadFile("attr/current")
	return err == nil && bytes.Contains(ours, []byte("(enforce)")) && !bytes.Equal(ours, its)
}

// seemsDumpable checks the owner of the process's /proc files, which becomes root:root when it is not dumpable, as
// after setuid. For a process that runs as root:root, it cannot tell and returns true.
func seemsDumpable(process procfs.Process, status procfs.Status) bool {
	info, err := os.Stat(process.Path("environ"))
	if err != nil {
		return true
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(owner.Uid) == status.UID.Effective && int(owner.Gid) == status.GID.Effective
}

// isRootLike reports whether the app is root, and we already run as root with some capabilities. It names none, since
// the default set differs between CRI-O and containerd.
func isRootLike(ours, app procfs.Status) bool {
	return app.UID.Effective == 0 && ours.UID.Effective == 0 && ours.GID.Effective == app.GID.Effective && ours.EffectiveCaps != 0
}

// accessNeeded is the least access that would let us read the process, by the rules of ptrace(2). rootDenied says that
// we were refused even as root.
func accessNeeded(status procfs.Status, dumpable, rootDenied bool) record.Access {
	switch {
	case !dumpable || rootDenied || !status.UID.Uniform() || !status.GID.Uniform():
		return record.AccessPtrace
	case status.UID.Effective == 0 && status.PermittedCaps&^defaultCapabilities == 0:
		return record.AccessRoot
	case status.PermittedCaps == 0:
		return record.AccessSameIDs
	}
	return record.AccessPtrace
}

func lacksShell(process procfs.Process) bool {
	for _, dir := range []string{"bin", "usr/bin", "usr/local/bin", "busybox"} {
		for _, shell := range []string{"sh", "bash", "dash", "ash"} {
			// Lstat, because a link's target would be looked up in our file system.
			if _, err := os.Lstat(process.Path("root/" + dir + "/" + shell)); !errors.Is(err, fs.ErrNotExist) {
				return false
			}
		}
	}
	return true
}
