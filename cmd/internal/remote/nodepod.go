package remote

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"time"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
)

// longestNodeScreen bounds the life of a node's pod that shows the live screen.
const longestNodeScreen = 4 * time.Hour

// nodePod is the manifest of the pod that examines a node. kubectl debug would mount all of the node's files.
type nodePod struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   manifest.Metadata `json:"metadata"`
	Spec       nodePodSpec       `json:"spec"`
}

type nodePodSpec struct {
	NodeName                      string          `json:"nodeName"`
	HostNetwork                   bool            `json:"hostNetwork"`
	HostPID                       bool            `json:"hostPID"`
	AutomountServiceAccountToken  bool            `json:"automountServiceAccountToken"`
	ActiveDeadlineSeconds         int             `json:"activeDeadlineSeconds"`
	TerminationGracePeriodSeconds int             `json:"terminationGracePeriodSeconds"`
	RestartPolicy                 string          `json:"restartPolicy"`
	Tolerations                   []toleration    `json:"tolerations"`
	Volumes                       []hostVolume    `json:"volumes"`
	Containers                    []nodeContainer `json:"containers"`
}

type toleration struct {
	Operator string `json:"operator"`
}

type hostVolume struct {
	Name     string `json:"name"`
	HostPath struct {
		Path string `json:"path"`
	} `json:"hostPath"`
}

type nodeContainer struct {
	containerSettings
	Name            string        `json:"name"`
	Image           string        `json:"image"`
	ImagePullPolicy string        `json:"imagePullPolicy,omitempty"`
	Command         []string      `json:"command"`
	Stdin           bool          `json:"stdin,omitempty"`
	TTY             bool          `json:"tty,omitempty"`
	VolumeMounts    []volumeMount `json:"volumeMounts"`
}

type volumeMount struct {
	Name              string `json:"name"`
	MountPath         string `json:"mountPath"`
	ReadOnly          bool   `json:"readOnly"`
	RecursiveReadOnly string `json:"recursiveReadOnly"`
}

// nodeFolders are all that podtriage reads of the node's files: the containers' names, and the pods' CPU and I/O.
// On cgroup v1 each controller is a mount of its own, which an older runtime would leave writable below a read-only parent.
func nodeFolders(cgroupV1 bool) []string {
	if cgroupV1 {
		return []string{"/var/log/containers", "/sys/fs/cgroup/cpuacct", "/sys/fs/cgroup/blkio"}
	}
	return []string{"/var/log/containers", "/sys/fs/cgroup"}
}

// hasCgroupV1 asks the kubelet, and is false if that does not tell.
func (r *Runner) hasCgroupV1(ctx context.Context, node string) (v1 bool) {
	_ = r.Client.Stream(ctx, sourceTimeout, func(metrics io.Reader) error {
		lines := bufio.NewScanner(metrics)
		for lines.Scan() {
			v1 = v1 || lines.Text() == "kubelet_cgroup_version 1"
		}
		return lines.Err()
	}, "get", kubeletPath(node, "metrics"))
	return v1
}

func (j *job) nodePodManifest() []byte {
	lifetime := startWait + uploadTime + j.deadline
	if j.live {
		lifetime += longestNodeScreen
	}
	container := nodeContainer{
		containerSettings: j.settings(), Name: j.name, Image: j.image, ImagePullPolicy: j.pullPolicy,
		Command: j.command(), Stdin: j.live, TTY: j.live,
	}
	spec := nodePodSpec{
		NodeName: j.Node, HostNetwork: true, HostPID: true, RestartPolicy: "Never", Tolerations: []toleration{{Operator: "Exists"}},
		ActiveDeadlineSeconds: int(lifetime.Seconds()), TerminationGracePeriodSeconds: 5,
	}
	for i, folder := range j.nodeFolders {
		volume := hostVolume{Name: fmt.Sprint("host-", i)}
		volume.HostPath.Path = folder
		spec.Volumes = append(spec.Volumes, volume)
		container.VolumeMounts = append(container.VolumeMounts,
			volumeMount{Name: volume.Name, MountPath: "/host" + folder, ReadOnly: true, RecursiveReadOnly: "IfPossible"})
	}
	spec.Containers = []nodeContainer{container}
	metadata := manifest.Metadata{Name: j.name, Labels: map[string]string{"app.kubernetes.io/managed-by": "podtriage"}}
	return mustJSON(nodePod{APIVersion: "v1", Kind: "Pod", Metadata: metadata, Spec: spec})
}

var createArgs = []string{"create", "--filename=-", "--validate=false"}

func (j *job) createNodePod(ctx context.Context) error {
	j.host = j.name
	_, err := j.client.Send(ctx, startWait, bytes.NewReader(j.nodePodManifest()), createArgs...)
	return err
}

func (j *job) createNodePodCommand() string {
	return "printf %s " + safetext.ShellWord(string(j.nodePodManifest())) + " | " + j.client.Line(createArgs...)
}

func (j *job) deleteArgs() []string {
	return []string{"delete", "pod/" + j.host, "--ignore-not-found", "--wait=false"}
}

// deleteNodePod runs after an interrupt too.
func (r *Runner) deleteNodePod(ctx context.Context, j *job) {
	if !j.madePod {
		return
	}
	if _, err := j.client.Output(context.WithoutCancel(ctx), j.deleteArgs()...); err != nil {
		r.Note(fmt.Sprintf("Pod %s is left behind: %v. Delete it with:\n$ %s", j.host, err, j.client.Line(j.deleteArgs()[:2]...)))
	}
	j.madePod = false
}
