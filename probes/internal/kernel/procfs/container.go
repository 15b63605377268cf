package procfs

import "strings"

// Container is the Kubernetes container that a process runs in.
type Container struct {
	PodUID, Name string
}

// Container names the process's container, or gives the zero value. The kubelet mounts
// .../pods/UID/containers/NAME/ID as the termination log, and any user may read a process's mounts.
func (p Process) Container() Container {
	mounts, _ := p.Mounts() // with none, there is no container
	return containerOf(mounts)
}

func containerOf(mounts []Mount) Container {
	for _, mount := range mounts {
		path := strings.Split(mount.Root, "/")
		tail := path[max(len(path)-5, 0):] // pods, UID, containers, NAME, ID
		// The path starts at the root of its file system, which may be the pods folder itself.
		if len(tail) == 5 && tail[2] == "containers" && (tail[0] == "pods" || tail[0] == "" && isPodUID(tail[1])) {
			return Container{PodUID: strings.Clone(tail[1]), Name: strings.Clone(tail[3])}
		}
	}
	return Container{}
}

func isPodUID(name string) bool {
	const shortest = 32 // that of a static pod
	return len(name) >= shortest && strings.Trim(name, "0123456789abcdef-") == ""
}
