package lint

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"podtriage/internal/safetext"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

// How much of a namespace the report lists; the rest is counted.
const (
	maxListedWorkloads  = 500
	maxListedCollisions = 10
	maxListedExposed    = 10
)

// link is a variable that the kubelet injects.
type link struct {
	value    string
	services []string // More than one when their names clash; the kubelet keeps either.
}

// namespace is the Services and workloads of one Kubernetes namespace.
type namespace struct {
	services  []service
	workloads []*workload
}

// apiService is linked in every namespace. It stands in when the input lacks the real one.
func (in *Input) apiService() service {
	if api, ok := in.services[ref{"default", "Service", "kubernetes"}]; ok {
		return api
	}
	ports := []servicelinks.Port{{Name: "https", Number: 443}}
	return service{Service: servicelinks.Service{Name: "kubernetes", ClusterIP: "10.96.0.1", Ports: ports}}
}

func (in *Input) namespaces(workloads []*workload) map[string]*namespace {
	all := map[string]*namespace{}
	named := func(name string) *namespace {
		if all[name] == nil {
			all[name] = &namespace{services: []service{in.apiService()}}
		}
		return all[name]
	}
	for _, key := range slices.SortedStableFunc(maps.Keys(in.services), ref.compare) {
		ns, s := named(key.namespace), in.services[key]
		switch {
		case s.ClusterIP == "None" || len(s.Ports) == 0:
		case key.name == "kubernetes": // A namespace's own Service of that name wins.
			ns.services[0] = s
		default:
			ns.services = append(ns.services, s)
		}
	}
	for _, w := range workloads {
		ns := named(w.namespace)
		ns.workloads = append(ns.workloads, w)
	}
	if len(all) == 0 && in.options.AllServices {
		named(in.options.Namespace)
	}
	return all
}

// Links gives the variables that a new pod with links on would get, sorted and escaped.
// With no name, the Services must all be of one namespace.
func (in *Input) Links(name string) ([]string, error) {
	if len(in.unread) > 0 { // unlike a report, the list could not say that it is incomplete
		return nil, errors.New(in.unread[0].Reason)
	}
	all := in.namespaces(nil)
	names := slices.Sorted(maps.Keys(all))
	switch {
	case len(all) == 0:
		return nil, errors.New("the input holds no Services; add the output of `kubectl get services -o json`")
	case name == "" && len(all) == 1:
		name = names[0]
	case name == "":
		return nil, fmt.Errorf("the input has Services in %d namespaces; choose one, as with -n %s", len(all), names[0])
	case all[name] == nil:
		return nil, fmt.Errorf("the input has no Services in the namespace %q, but some in %q", name, names[0])
	}
	var entries []string
	for variable, l := range all[name].links() {
		entries = append(entries, safetext.Escape(variable+"="+l.value))
	}
	slices.Sort(entries)
	return entries, nil
}

func (ns *namespace) links() map[string]link {
	links := map[string]link{}
	for _, s := range ns.services {
		for _, entry := range s.Variables() {
			name, value, _ := strings.Cut(entry, "=")
			services := links[name].services
			if !slices.Contains(services, s.Name) {
				services = append(services, s.Name)
			}
			links[name] = link{value, services}
		}
	}
	return links
}

func (ns *namespace) record(name string) record.ManifestNamespace {
	links := ns.links()
	summary := record.ManifestNamespace{Name: shownName(name), Services: len(ns.services), LinkVariables: len(links)}
	for name, l := range links {
		summary.Bytes += len(name) + len("=") + len(l.value) + 1
		summary.NameBytes += len(name)
	}
	for _, s := range ns.services {
		if s.unapplied {
			summary.Unapplied++
		}
	}
	on := slices.DeleteFunc(slices.Clone(ns.workloads), func(w *workload) bool { return !w.spec.links })
	summary.LinksOn = len(on)
	summary.LinksOff = len(ns.workloads) - len(on)
	summary.WithLinks = linkedRecords(on, maxListedWorkloads, links)
	summary.Collisions = ns.collisions(links, on)
	return summary
}

func linkedRecords(workloads []*workload, n int, links map[string]link) (records []record.ManifestWorkload) {
	for _, w := range largest(workloads, n) {
		linked := w.record()
		for _, name := range w.spec.references {
			if l, ok := links[name]; ok && l.services[0] != "kubernetes" {
				linked.UsesLink = shownName(name)
				break
			}
		}
		records = append(records, linked)
	}
	return records
}

// collisions lists the links that may break an app: those known to, then those that two Services share, then those
// named after a workload.
func (ns *namespace) collisions(links map[string]link, on []*workload) []record.ManifestCollision {
	namesakes := map[string][]*workload{}
	for _, w := range on {
		for _, name := range w.spec.portNames {
			namesakes[name] = append(namesakes[name], w)
		}
	}
	var breakers, clashes, ownNames []string
	for _, name := range slices.Sorted(maps.Keys(links)) {
		l := links[name]
		switch {
		case servicelinks.Breaks(name) != "":
			breakers = append(breakers, name)
		case len(l.services) > 1:
			clashes = append(clashes, name)
		case namesakes[name] != nil && strings.Contains(l.value, "://") && l.services[0] != "kubernetes":
			ownNames = append(ownNames, name)
		}
	}
	var found []record.ManifestCollision
	for _, name := range slices.Concat(breakers, clashes, ownNames) {
		if len(found) == maxListedCollisions {
			break
		}
		readers := on
		if _, isOwnName := slices.BinarySearch(ownNames, name); isOwnName {
			readers = namesakes[name]
		}
		c := collision(name, readers, links)
		if c.Exposed > 0 || len(ns.workloads) == 0 {
			found = append(found, c)
		}
	}
	return found
}

func collision(variable string, readers []*workload, links map[string]link) record.ManifestCollision {
	exposed := slices.DeleteFunc(slices.Clone(readers), func(w *workload) bool { return slices.Contains(w.spec.setsPorts, variable) })
	c := record.ManifestCollision{Variable: shownName(variable), Value: shownName(links[variable].value), Exposed: len(exposed)}
	for _, name := range links[variable].services {
		c.Services = append(c.Services, shownName(name))
	}
	// The app of that name is the likeliest to read it.
	namesakes := slices.DeleteFunc(slices.Clone(exposed), func(w *workload) bool { return !slices.Contains(w.spec.portNames, variable) })
	if len(namesakes) > 0 {
		exposed = namesakes
	}
	c.Workloads = linkedRecords(exposed, maxListedExposed, links)
	return c
}
