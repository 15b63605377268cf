// Package lint works out, from Kubernetes objects alone, what their pods get as Service links and
// what their exec probes ask of the nodes. It records; package checks judges.
package lint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"podtriage/internal/manifest"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

// MaxObjects bounds memory. Kubernetes supports 150,000 pods in a cluster.
const MaxObjects = 500_000

var (
	errInterrupted = errors.New("interrupted")
	errTooMany     = fmt.Errorf("more than the limit of %d pods, workloads, Services and nodes", MaxObjects)
)

// Options say what the objects themselves cannot.
type Options struct {
	// Namespace is that of objects that name none. Empty means "default".
	Namespace string
	// Nodes is the size of the cluster. Zero means as many as the input names.
	Nodes int
	// AllServices says that the input holds every Service of its namespaces, so that finding none is a result.
	AllServices bool
}

// Input collects objects from any number of files. It keeps only what lint needs of each.
type Input struct {
	options  Options
	started  time.Time
	objects  int
	lists    int
	unread   []record.UnreadFile
	services map[ref]service
	sources  map[ref]*podSource
	nodes    map[string]bool
}

// ref names an object.
type ref struct{ namespace, kind, name string }

func (r ref) compare(other ref) int {
	return cmp.Or(cmp.Compare(r.namespace, other.namespace), cmp.Compare(r.name, other.name), cmp.Compare(r.kind, other.kind))
}

type service struct {
	servicelinks.Service
	unapplied bool
}

// typicalClusterIP stands in for an address that the API server has yet to choose.
const typicalClusterIP = "10.96.100.100"

// NewInput returns an Input with no objects.
func NewInput(options Options) *Input {
	options.Namespace = cmp.Or(options.Namespace, "default")
	return &Input{
		options: options, started: time.Now(), services: map[ref]service{}, sources: map[ref]*podSource{}, nodes: map[string]bool{},
	}
}

// Add reads the objects of a stream. file names it in findings, and may be empty.
func (in *Input) Add(ctx context.Context, file string, r io.Reader) error {
	return manifest.Read(r, func(o manifest.Object) error {
		if ctx.Err() != nil {
			return errInterrupted
		}
		if o.Kind != "" {
			in.objects++
		}
		switch {
		case o.IsList:
			in.lists++
		case o.Service != nil:
			in.addService(o.Service)
		case o.Node != nil:
			in.nodes[o.Node.Metadata.Name] = true
		case o.Pod != nil:
			in.addSource(sourceOfPod(o.Pod), &o.Pod.Metadata, file)
		case o.Workload != nil:
			in.addSource(sourceOfWorkload(o.Workload), &o.Workload.Metadata, file)
		}
		if len(in.services)+len(in.sources)+len(in.nodes) > MaxObjects {
			return errTooMany
		}
		return nil
	})
}

// ErrNoObjects means that there is nothing to judge, as when the kubectl before a pipe has failed.
var ErrNoObjects = errors.New("the input holds no Kubernetes objects; give manifests, or the output of `kubectl get services,pods -o json`")

func (in *Input) refOf(kind string, m *manifest.Metadata) ref {
	name := m.Name
	if name == "" { // Objects with a generated name are all different.
		name = fmt.Sprintf("%s#%d", m.GenerateName, in.objects)
	}
	return ref{cmp.Or(m.Namespace, in.options.Namespace), kind, name}
}

func (in *Input) addService(s *manifest.Service) {
	key := in.refOf("Service", &s.Metadata)
	added := service{Service: servicelinks.Service{Name: key.name, ClusterIP: s.Spec.ClusterIP}}
	if s.Spec.Type == "ExternalName" {
		added.ClusterIP = "None"
	} else if added.ClusterIP == "" {
		added.ClusterIP = typicalClusterIP
		added.unapplied = true
	}
	for _, port := range s.Spec.Ports {
		added.Ports = append(added.Ports, servicelinks.Port{Name: port.Name, Number: port.Port, Protocol: port.Protocol})
	}
	if _, repeated := in.services[key]; repeated && len(added.Ports) == 0 && added.unapplied {
		return // Only a fragment, such as a Kustomize patch.
	}
	in.services[key] = added
}

func (in *Input) addSource(u *podSource, m *manifest.Metadata, file string) {
	u.ref = in.refOf(u.kind, m)
	u.file = file
	u.namedNamespace = m.Namespace
	if owner, ok := controllerOf(m); ok {
		u.owner = ref{u.namespace, owner.Kind, owner.Name}
	}
	if earlier, repeated := in.sources[u.ref]; repeated && u.completeness < earlier.completeness {
		return
	}
	in.sources[u.ref] = u
}

func controllerOf(m *manifest.Metadata) (manifest.OwnerReference, bool) {
	owner, ok := m.Controller()
	if !ok && len(m.OwnerReferences) == 1 {
		owner = m.OwnerReferences[0]
		ok = true
	}
	return owner, ok && owner.Kind != "Node" // A node owns its static pods, which have nothing else in common.
}
