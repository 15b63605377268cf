package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
)

// Object is one Kubernetes object of a file. For a kind that podtriage does not
// know only Kind is set, and for a document that is no object not even that.
type Object struct {
	// IsList marks the end of a list, whose items have come before it. It has no other field set.
	IsList bool
	// itemHeader is the kind that a list implies for its items, as a PodList does. kindless is an item that has no kind
	// of its own.
	itemHeader header
	kindless   *source

	Kind     string
	Pod      *Pod
	Service  *Service
	Workload *Workload
	Node     *Node
}

// Service is a Kubernetes Service.
type Service struct {
	Metadata Metadata    `json:"metadata"`
	Spec     ServiceSpec `json:"spec"`
}

// ServiceSpec has no ClusterIP until the API server gives it one.
type ServiceSpec struct {
	Type      string        `json:"type,omitempty"`
	ClusterIP string        `json:"clusterIP,omitempty"`
	Ports     []ServicePort `json:"ports,omitempty"`
	// ClusterIPs may say "None" where ClusterIP is empty.
	ClusterIPs []string `json:"clusterIPs,omitempty"`
}

// ServicePort is one port of a Service.
type ServicePort struct {
	Name     string `json:"name,omitempty"`
	Port     int    `json:"port"`
	Protocol string `json:"protocol,omitempty"`
}

// Node is a Kubernetes Node.
type Node struct {
	Metadata Metadata `json:"metadata"`
}

// Workload is an object that makes pods from a template.
type Workload struct {
	Kind     string         `json:"kind"`
	Metadata Metadata       `json:"metadata"`
	Spec     WorkloadSpec   `json:"spec"`
	Status   WorkloadStatus `json:"status"`
}

// WorkloadSpec joins the specs of the workload kinds. A CronJob's Template is its Job's.
type WorkloadSpec struct {
	Replicas    *int         `json:"replicas"`
	Parallelism *int         `json:"parallelism"`
	Suspend     bool         `json:"suspend"`
	Template    PodTemplate  `json:"template"`
	JobTemplate *JobTemplate `json:"jobTemplate"`
}

// JobTemplate is what a CronJob makes Jobs from.
type JobTemplate struct {
	Spec struct {
		Template PodTemplate `json:"template"`
	} `json:"spec"`
}

// PodTemplate is what a workload makes pods from.
type PodTemplate struct {
	Metadata Metadata `json:"metadata"`
	Spec     PodSpec  `json:"spec"`
}

// WorkloadStatus tells how many pods a live DaemonSet wants, and how many a started Job has.
type WorkloadStatus struct {
	DesiredNumberScheduled *int       `json:"desiredNumberScheduled"`
	StartTime              string     `json:"startTime"`
	Active                 ActivePods `json:"active"`
}

// ActivePods is the number of a Job's running pods.
type ActivePods int

// UnmarshalJSON skips an array, since a CronJob lists its running Jobs under the same key.
func (n *ActivePods) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return nil
	}
	return json.Unmarshal(data, (*int)(n))
}

// Pod returns the pod that the workload would make, under the workload's name.
func (w *Workload) Pod() *Pod {
	metadata := w.Spec.Template.Metadata
	metadata.Name = w.Metadata.Name
	metadata.Namespace = w.Metadata.Namespace
	return &Pod{APIVersion: "v1", Kind: "Pod", Metadata: metadata, Spec: w.Spec.Template.Spec}
}

// header tells what an object is.
type header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// groupKind adds the API group, to tell apart kinds that only share a name, such as Knative's Service.
func (h header) groupKind() string {
	if group, _, ok := strings.Cut(h.APIVersion, "/"); ok {
		return group + "/" + h.Kind
	}
	return h.Kind
}

// misspelt reports whether an unknown kind looks like a typo of a built-in one. Skipping it would hide a workload.
func (h header) misspelt() bool {
	switch h.APIVersion {
	case "apps/v1", "batch/v1":
		return h.Kind != "ControllerRevision"
	case "v1":
		oneCase := h.Kind == strings.ToLower(h.Kind) || h.Kind == strings.ToUpper(h.Kind)
		return h.Kind != "" && (oneCase || strings.Trim(h.Kind, letters) != "")
	}
	return false
}

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

func (h header) isList() bool { return strings.HasSuffix(h.Kind, "List") }

// item is the header that a list implies for its items. The API server leaves it out of each item of a PodList.
func (h header) item() header {
	if !h.isList() || h.Kind == "List" {
		return header{}
	}
	return header{h.APIVersion, strings.TrimSuffix(h.Kind, "List")}
}

// objectsOf appends the objects in a document or item to out. lists is the number of lists around it.
func objectsOf(src source, implied header, lists int, out []Object) ([]Object, error) {
	var h header
	if src.isObject() {
		if json.Unmarshal(src.text, &h) != nil {
			return append(out, Object{}), nil //nolint:nilerr // Another tool's file may have a "kind" of any type.
		}
		h = cmp.Or(h, implied)
		if h.Kind == "" && h.APIVersion != "" && hasItems(src) {
			return nil, atLine(src.line, errListCutShort)
		}
		if !h.isList() {
			object, err := decodeObject(src, h)
			return append(out, object), err
		}
	}
	if lists > maxNestedLists {
		return nil, atLine(src.line, errNestedLists)
	}
	items, err := src.items()
	if len(items) == 0 && !src.isObject() {
		out = append(out, Object{})
	}
	for _, item := range items {
		out, err = objectsOf(item, h.item(), lists+1, out)
		if err != nil {
			break
		}
	}
	if h.isList() {
		out = append(out, Object{IsList: true, itemHeader: h.item()})
	}
	return out, err
}

func hasItems(src source) bool {
	items, _ := src.items() // another tool's file may have "items" of any type
	return len(items) > 0
}

// objectsOfItem is objectsOf for one item of a streamed list. It marks an item that has no kind, as the list's may come later.
func objectsOfItem(item source, implied header, out []Object) ([]Object, error) {
	before := len(out)
	out, err := objectsOf(item, implied, 0, out)
	if len(out) == before+1 && out[before].Kind == "" && !out[before].IsList && item.isObject() {
		out[before].kindless = &item
	}
	return out, err
}

func decodeObject(src source, h header) (Object, error) {
	object := Object{Kind: h.Kind}
	var err error
	switch h.groupKind() {
	case "Pod":
		object.Pod, err = decodePod(src)
	case "Service":
		object.Service, err = decodeService(src)
	case "Node":
		object.Node = new(Node)
		err = decode(src, object.Node)
	case "apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "apps/ReplicaSet", "batch/Job", "batch/CronJob",
		"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "ReplicationController",
		"extensions/Deployment", "extensions/DaemonSet", "extensions/ReplicaSet",
		"argoproj.io/Rollout", "apps.openshift.io/DeploymentConfig":
		object.Workload, err = decodeWorkload(src, h.Kind)
	default:
		if h.misspelt() {
			const hint = "kinds are spelt like Service or StatefulSet"
			return Object{}, atLine(src.line, fmt.Errorf("%s has no kind %+.63q; %s", h.APIVersion, h.Kind, hint))
		}
	}
	if err != nil {
		return Object{}, fmt.Errorf("the %s%s %s: %w", h.Kind, src.name(), src.place(), err)
	}
	return object, nil
}

func decodePod(src source) (*Pod, error) {
	pod := new(Pod)
	if err := decode(src, pod); err != nil {
		return nil, err
	}
	pod.APIVersion = "v1"
	pod.Kind = "Pod"
	pod.Spec.setDefaults()
	return pod, pod.Spec.validate()
}

func decodeService(src source) (*Service, error) {
	service := new(Service)
	if err := decode(src, service); err != nil {
		return nil, err
	}
	// Service links are named after the Service. Capitals are allowed, for Helm's RELEASE-NAME.
	name := cmp.Or(service.Metadata.Name, service.Metadata.GenerateName)
	if name == "" || strings.Trim(name, letters+"0123456789-.") != "" {
		return nil, fmt.Errorf("its name, %+.63q, must be of letters, digits and dashes", name)
	}
	spec := &service.Spec
	if spec.ClusterIP == "" && len(spec.ClusterIPs) > 0 {
		spec.ClusterIP = spec.ClusterIPs[0]
	}
	for i := range spec.Ports {
		spec.Ports[i].Protocol = cmp.Or(spec.Ports[i].Protocol, defaultProtocol)
	}
	return service, nil
}

func decodeWorkload(src source, kind string) (*Workload, error) {
	w := &Workload{Kind: kind}
	if err := decode(src, w); err != nil {
		return nil, err
	}
	if w.Spec.JobTemplate != nil {
		w.Spec.Template = w.Spec.JobTemplate.Spec.Template
		w.Spec.JobTemplate = nil
	}
	for _, count := range []*int{w.Spec.Replicas, w.Spec.Parallelism, w.Status.DesiredNumberScheduled, (*int)(&w.Status.Active)} {
		if count != nil && !validCount(*count) {
			return nil, errors.New("its number of pods is negative or too large")
		}
	}
	w.Spec.Template.Spec.setDefaults()
	return w, w.Spec.Template.Spec.validate()
}

// validate refuses probe times that the API server would refuse too, and that would overflow our arithmetic.
func (s *PodSpec) validate() error {
	for _, c := range s.LongRunning() {
		for _, p := range c.Probes() {
			if !validCount(p.PeriodSeconds) || !validCount(p.TimeoutSeconds) {
				return fmt.Errorf("container %.63q: the %sProbe's period or timeout is negative or too large", c.Name, p.Kind)
			}
		}
	}
	return nil
}

func validCount(n int) bool { return n >= 0 && n <= math.MaxInt32 }
