package probes

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/internal/appfinder"
	"podtriage/probes/internal/procfs"
)

// defaultCapabilities is what containerd and Docker grant to root.
const defaultCapabilities = 0xa80425fb

// containerVariable names the app's container. The plugin sets it.
const containerVariable = "PODTRIAGE_CONTAINER"

// locate finds out where we are and which process is the app.
func locate(in *inputs) (Place, *App, error) {
	place := ourAccess()
	staged := len(in.options.Staged) > 0
	if !staged {
		describePod(&place, in)
	}
	var stats []procfs.Stat
	contained := !staged && (place.InPod || in.options.PID == 0 && appfinder.Entered(procfs.Default))
	if contained {
		stats, _ = procfs.Default.Stats() // without /proc no app is visible, which the checks say
		place.HostPID = slices.ContainsFunc(stats, isNodeProcess)
	}
	if in.options.PID != 0 {
		app, err := describeApp(in.options.PID)
		if err != nil {
			return place, nil, fmt.Errorf("bad --pid %d: no such process is visible here; ps lists those that are", in.options.PID)
		}
		return place, app, nil
	}
	if !contained {
		return place, nil, nil
	}
	if place.HostPID {
		app := firstApp(appfinder.FindOnNode(procfs.Default, stats, os.Getpid(), os.Getenv(containerVariable)))
		if app.PID == 0 && !joinedPod(place, in.pod) {
			return place, nil, nil
		}
		return place, app, nil
	}
	app := firstApp(appfinder.Find(procfs.Default, stats, os.Getpid(), os.Getenv(containerVariable)))
	if place.OwnContainer = app.PID == 0 && place.InPod && isOrdinaryContainer(in.pod); place.OwnContainer {
		return place, nil, nil
	}
	return place, app, nil
}

// joinedPod tells a debug container in a hostPID pod from the pod of kubectl debug node/NAME, which
// also has the host's network, and whose container is named "debugger".
func joinedPod(place Place, pod *manifest.Pod) bool {
	return place.InPod && !isOrdinaryContainer(pod) &&
		(!place.HostNetwork || strings.HasPrefix(place.Container, "debugger-") || isThisPod(pod, place))
}

// hasOurUID compares a pod's UID with ours, if both are known. A static pod's folder is named by
// a hash with no dashes, and not by its UID.
func hasOurUID(pod *manifest.Pod) (same, known bool) {
	uid := procfs.Default.Self().Container().PodUID
	return uid == pod.Metadata.UID, strings.Contains(uid, "-") && pod.Metadata.UID != ""
}

// isThisPod goes by the UID where it can, as a StatefulSet's pods reuse their names.
func isThisPod(pod *manifest.Pod, place Place) bool {
	if pod == nil || !place.InPod {
		return false
	}
	if same, known := hasOurUID(pod); known {
		return same
	}
	m := pod.Metadata
	return m.Name != "" && m.Name == place.Pod && (m.Namespace == "" || place.Namespace == "" || m.Namespace == place.Namespace)
}

// isOrdinaryContainer is true only on proof: the pod's spec lists our container, or we have the
// token's volume, which the API server adds to every container but an ephemeral one.
func isOrdinaryContainer(pod *manifest.Pod) bool {
	self := procfs.Default.Self()
	if ours := self.Container(); pod != nil && ours.Name != "" && ours.PodUID == pod.Metadata.UID {
		return slices.ContainsFunc(pod.Spec.Containers, func(c manifest.Container) bool { return c.Name == ours.Name })
	}
	mounts, _ := self.ReadFile("mountinfo")
	return strings.Contains(string(mounts), "/secrets/kubernetes.io/serviceaccount ")
}

func ourAccess() Place {
	place := Place{UID: os.Geteuid(), GID: os.Getegid()}
	var system unix.Utsname
	if unix.Uname(&system) == nil {
		place.Kernel = safetext.Escape(unix.ByteSliceToString(system.Release[:]))
	}
	status, _ := procfs.Default.Self().Status()
	if status.EffectiveCaps&(1<<unix.CAP_NET_ADMIN) != 0 {
		place.Capabilities = append(place.Capabilities, "NET_ADMIN")
	}
	if status.EffectiveCaps&(1<<unix.CAP_SYS_PTRACE) != 0 {
		place.Capabilities = append(place.Capabilities, "SYS_PTRACE")
	}
	return place
}

// describePod works without the API: a debug container has no token.
func describePod(place *Place, in *inputs) {
	host := os.Getenv("KUBERNETES_SERVICE_HOST")
	if place.InPod = host != ""; !place.InPod {
		return
	}
	port := cmp.Or(os.Getenv("KUBERNETES_SERVICE_PORT"), "443")
	if api, err := parseTarget(net.JoinHostPort(host, port)); err == nil {
		place.APIService = api.label
	}
	hostname, _ := os.Hostname()
	hosts, _ := os.ReadFile("/etc/hosts")
	if place.HostNetwork = strings.HasPrefix(string(hosts), "# Kubernetes-managed hosts file (host network)"); place.HostNetwork {
		place.Node = hostname
	} else {
		place.Pod = podOfHostname(hostname)
	}
	resolvConf, _ := os.ReadFile("/etc/resolv.conf")
	place.Namespace = namespaceOf(string(resolvConf))
	container := procfs.Default.Self().Container()
	if pod := in.pod; pod != nil && (pod.Metadata.Name == hostname || (container.PodUID != "" && pod.Metadata.UID == container.PodUID)) {
		place.Pod = pod.Metadata.Name
		place.Namespace = cmp.Or(pod.Metadata.Namespace, place.Namespace)
		place.Node = cmp.Or(pod.Spec.NodeName, place.Node)
	}
	told := func(variable, found string) string { return safetext.Escape(cmp.Or(os.Getenv(variable), found)) }
	place.Pod = told("PODTRIAGE_POD_NAME", place.Pod)
	place.Namespace = told("PODTRIAGE_NAMESPACE", place.Namespace)
	place.Node = told("PODTRIAGE_NODE", place.Node)
	place.Image = told("PODTRIAGE_IMAGE", "")
	place.Container = safetext.Escape(container.Name)
	// A static pod's folder is named by a hash with no dashes, which the API does not know as a UID.
	if place.Pod == "" && strings.Contains(container.PodUID, "-") {
		place.PodUID = safetext.Escape(container.PodUID)
	}
}

// podOfHostname undoes setHostnameAsFQDN, which gives POD.SUBDOMAIN.NAMESPACE.svc.DOMAIN.
func podOfHostname(hostname string) string {
	const added = 2 // the subdomain and the namespace
	head, _, found := strings.Cut(hostname, ".svc.")
	if labels := strings.Split(head, "."); found && len(labels) > added {
		return strings.Join(labels[:len(labels)-added], ".")
	}
	return hostname
}

// namespaceOf reads the kubelet's first search domain, NAMESPACE.svc.DOMAIN.
func namespaceOf(resolvConf string) string {
	for line := range strings.Lines(resolvConf) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "search" {
			if namespace, rest, _ := strings.Cut(fields[1], "."); strings.HasPrefix(rest, "svc.") {
				return namespace
			}
		}
	}
	return ""
}

func isNodeProcess(stat procfs.Stat) bool {
	if stat.Name != "kubelet" && stat.Name != "kthreadd" {
		return false
	}
	status, err := procfs.Default.Process(stat.PID).Status()
	return err == nil && !status.Nested
}

func firstApp(found []appfinder.Process) *App {
	if len(found) == 0 {
		return &App{}
	}
	app, err := describeApp(found[0].PID)
	if err != nil {
		return &App{}
	}
	const maxOthers = 8
	for _, other := range found[1:min(len(found), 1+maxOthers)] {
		app.Others = append(app.Others, safetext.Escape(fmt.Sprintf("%s (process %d)", other.Name, other.PID)))
	}
	return app
}

func describeApp(pid int) (*App, error) {
	process := procfs.Default.Process(pid)
	stat, statErr := process.Stat()
	status, statusErr := process.Status()
	if err := errors.Join(statErr, statusErr); err != nil {
		return nil, err
	}
	container := process.Container()
	app := &App{
		PID: pid, Name: safetext.Escape(stat.Name), Container: safetext.Escape(container.Name),
		UID: status.UID.Effective, GID: status.GID.Effective,
		SameContainer: container.Name != "" && container == procfs.Default.Self().Container(),
	}
	_, err := os.Stat(process.Path("root/."))
	if err == nil {
		app.Readable, app.NoShell = true, lacksShell(process)
	}
	ours, _ := procfs.Default.Self().Status() // if unknown, we seem to hold no capability
	app.Needs = accessNeeded(status, seemsDumpable(process, status), errors.Is(err, fs.ErrPermission) && isRootLike(ours, status))
	return app, nil
}

// seemsDumpable goes by the owner of the process's files, which is root:root once it is not
// dumpable, as after setuid. Of a process that runs as root:root that tells nothing.
func seemsDumpable(process procfs.Process, status procfs.Status) bool {
	info, err := os.Stat(process.Path("environ"))
	if err != nil {
		return true
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(owner.Uid) == status.UID.Effective && int(owner.Gid) == status.GID.Effective
}

// isRootLike reports whether we have all that AccessRoot would give us towards a root app.
// Which capabilities that is depends on the runtime: CRI-O grants fewer than containerd.
func isRootLike(ours, app procfs.Status) bool {
	return app.UID.Effective == 0 && ours.UID.Effective == 0 && ours.GID.Effective == app.GID.Effective && ours.EffectiveCaps != 0
}

// accessNeeded follows the access check of ptrace(2). rootDenied says that AccessRoot was not enough.
func accessNeeded(status procfs.Status, dumpable, rootDenied bool) Access {
	switch {
	case !dumpable || rootDenied || !status.UID.Uniform() || !status.GID.Uniform():
		return AccessPtrace
	case status.UID.Effective == 0 && status.PermittedCaps&^defaultCapabilities == 0:
		return AccessRoot
	case status.PermittedCaps == 0:
		return AccessSameIDs
	}
	return AccessPtrace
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
