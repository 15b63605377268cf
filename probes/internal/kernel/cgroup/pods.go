package cgroup

import (
	"os"
	"path"
	"strings"
	"time"
)

// maxPodDepth is how deep pod groups are searched for: below kubepods and a QoS class, even with a custom --cgroup-root.
const maxPodDepth = 5

// Pod is the lifetime use of one pod's group.
type Pod struct {
	CPU time.Duration
	IO  IO
	// Children are the names of its subgroups, which contain its containers' IDs.
	Children []string
}

// Pods reads every pod's group in the node's cgroup mount, by the name of the group.
func Pods(mount string) map[string]Pod {
	cpuRoot, ioRoot, v2 := rootsOf(mount)
	pods := map[string]Pod{}
	for _, group := range findPods(cpuRoot, "", maxPodDepth) {
		pod := Pod{CPU: readUsage(cpuRoot+group, v2), Children: subgroups(cpuRoot + group)}
		for _, device := range readIO(ioRoot+group, v2) {
			pod.IO.Operations += device.Operations
			pod.IO.Bytes += device.Bytes
		}
		pods[path.Base(group)] = pod
	}
	return pods
}

// PodOf gives the name of the pod's group that holds a process, or "".
func PodOf(mount string, pid int) string {
	root, _, _ := rootsOf(mount)
	for _, group := range findPods(root, "", maxPodDepth) {
		for _, container := range subgroups(root + group) {
			listed, _ := listsProcess(path.Join(root, group, container), pid) // a container may exit meanwhile
			if listed {
				return path.Base(group)
			}
		}
	}
	return ""
}

func rootsOf(mount string) (cpu, io string, v2 bool) {
	if _, err := os.Stat(mount + "/cgroup.controllers"); err == nil {
		return mount, mount, true
	}
	return mount + "/cpuacct", mount + "/blkio", false
}

func readUsage(dir string, v2 bool) time.Duration {
	if v2 {
		stat, _ := readCounters(dir + "/cpu.stat") // a pod may be removed meanwhile
		return time.Duration(stat["usage_usec"]) * time.Microsecond
	}
	ns, _ := readNumber(dir + "/cpuacct.usage")
	return time.Duration(ns)
}

func findPods(root, group string, depth int) (pods []string) {
	for _, name := range subgroups(root + group) {
		switch {
		case isPodGroup(name):
			pods = append(pods, group+"/"+name)
		case depth > 1 && name != "system.slice" && !strings.HasSuffix(name, ".scope"):
			pods = append(pods, findPods(root, group+"/"+name, depth-1)...)
		}
	}
	return pods
}

func subgroups(dir string) (names []string) {
	entries, _ := os.ReadDir(dir) // a group may be removed meanwhile
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}
