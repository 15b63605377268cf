package execload

import (
	"os"
	"strings"
)

// logFolders are where the kubelet links each container's log: under
// `kubectl debug node/`, which mounts the node's root at /host, and on the node itself.
var logFolders = [...]string{"/host/var/log/containers", "/var/log/containers"}

// maxLogLinks is far above the containers, live and dead, that a node keeps.
const maxLogLinks = 50000

// Name is a container as Kubernetes knows it.
type Name struct{ Namespace, Pod, Container string }

// Names maps container IDs to names, from the names of the log links alone. It opens no log.
func Names() map[string]Name {
	names := map[string]Name{}
	for _, path := range logFolders {
		folder, err := os.Open(path)
		if err != nil {
			continue
		}
		links, _ := folder.Readdirnames(maxLogLinks)
		_ = folder.Close()
		for _, link := range links {
			if id, name, ok := parseLogLink(link); ok {
				names[id] = name
			}
		}
	}
	return names
}

// parseLogLink reads POD_NAMESPACE_CONTAINER-ID.log.
func parseLogLink(link string) (id string, name Name, ok bool) {
	parts := strings.Split(strings.TrimSuffix(link, ".log"), "_")
	if len(parts) != 3 {
		return "", Name{}, false
	}
	dash := strings.LastIndexByte(parts[2], '-')
	if dash < 1 || !isContainerID(parts[2][dash+1:]) {
		return "", Name{}, false
	}
	return parts[2][dash+1:], Name{Namespace: parts[1], Pod: parts[0], Container: parts[2][:dash]}, true
}
