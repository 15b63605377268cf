// Package place finds out, before any sensor starts, where we are and which process is the app.
package place

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/internal/traffic"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/place/appfinder"
	"podtriage/probes/record"
)

// containerVariable names the app's container. The plugin sets it.
const containerVariable = "PODTRIAGE_CONTAINER"

// Locate finds out where we are and which process is the app.
func Locate(in *run.Inputs) (record.Place, *record.App, error) {
	place := ourAccess()
	staged := len(in.Options.Staged) > 0
	if !staged {
		describePod(&place, in)
	}
	var stats []procfs.Stat
	contained := !staged && (place.InPod || in.Options.PID == 0 && appfinder.Entered(procfs.Default))
	if contained {
		stats, _ = procfs.Default.Stats() // without /proc no app is visible, which the checks say
		place.HostPID = slices.ContainsFunc(stats, procfs.Default.IsNodeProcess)
	}
	if in.Options.PID != 0 {
		app, err := describeApp(in.Options.PID)
		if err != nil {
			return place, nil, fmt.Errorf("bad --pid %d: no such process is visible here; ps lists those that are", in.Options.PID)
		}
		return place, app, nil
	}
	if !contained {
		return place, nil, nil
	}
	if place.HostPID {
		app := firstApp(appfinder.FindOnNode(procfs.Default, stats, os.Getpid(), os.Getenv(containerVariable)))
		if app.PID == 0 && !joinedPod(place, in.Pod) {
			return place, nil, nil
		}
		return place, app, nil
	}
	app := firstApp(appfinder.Find(procfs.Default, stats, os.Getpid(), os.Getenv(containerVariable)))
	place.OwnContainer = app.PID == 0 && place.InPod && isOrdinaryContainer(in.Pod)
	if place.OwnContainer {
		return place, nil, nil
	}
	return place, app, nil
}

// joinedPod reports whether we are a debug container in someone's hostPID pod. The other case is the pod of kubectl
// debug node/NAME, which also has the host's network, and whose container is named "debugger".
func joinedPod(place record.Place, pod *manifest.Pod) bool {
	return place.InPod && !isOrdinaryContainer(pod) &&
		(!place.HostNetwork || strings.HasPrefix(place.Container, "debugger-") || IsThisPod(pod, place))
}

// isOrdinaryContainer reports whether we are surely not an ephemeral container: the pod's spec lists our container, or
// we have the service account's volume, which ephemeral containers do not get.
func isOrdinaryContainer(pod *manifest.Pod) bool {
	self := procfs.Default.Self()
	if ours := self.Container(); pod != nil && ours.Name != "" && ours.PodUID == pod.Metadata.UID {
		return slices.ContainsFunc(pod.Spec.Containers, func(c manifest.Container) bool { return c.Name == ours.Name })
	}
	mounts, _ := self.Mounts()
	return slices.ContainsFunc(mounts, func(m procfs.Mount) bool {
		return strings.HasSuffix(m.Point, "/secrets/kubernetes.io/serviceaccount")
	})
}

func ourAccess() record.Place {
	place := record.Place{UID: os.Geteuid(), GID: os.Getegid()}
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

// describePod finds the pod's name, namespace and node from local files and variables, since a debug container has no
// API token.
func describePod(place *record.Place, in *run.Inputs) {
	host := os.Getenv("KUBERNETES_SERVICE_HOST")
	place.InPod = host != ""
	if !place.InPod {
		return
	}
	port := cmp.Or(os.Getenv("KUBERNETES_SERVICE_PORT"), "443")
	if api, err := traffic.ParseTarget(net.JoinHostPort(host, port)); err == nil {
		place.APIService = api.Label
	}
	hostname, _ := os.Hostname()
	hosts, _ := os.ReadFile("/etc/hosts")
	place.HostNetwork = strings.HasPrefix(string(hosts), "# Kubernetes-managed hosts file (host network)")
	if place.HostNetwork {
		place.Node = hostname
	} else {
		place.Pod = podOfHostname(hostname)
	}
	resolvConf, _ := os.ReadFile("/etc/resolv.conf")
	place.Namespace = namespaceOf(string(resolvConf))
	container := procfs.Default.Self().Container()
	if pod := in.Pod; pod != nil && (pod.Metadata.Name == hostname || (container.PodUID != "" && pod.Metadata.UID == container.PodUID)) {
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
