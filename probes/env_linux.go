package probes

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"podtriage/internal/safetext"
	"podtriage/internal/servicelinks"
	"podtriage/probes/internal/envfile"
	"podtriage/probes/internal/procfs"
)

const (
	savedServices = 20 // in a report, of each environment
	driftNames    = 5
	maxNameBytes  = 100
)

// source is an environment with its values, which stay out of the snapshot.
type source struct {
	origin     Origin
	obstacle   Obstacle
	entries    []string
	links      servicelinks.Links
	stackLimit uint64 // 0 when not known
}

func measureEnv(_ context.Context, r *run) {
	sources := readSources(r.inputs)
	env := &Env{}
	for _, s := range sources {
		record := s.describe()
		record.Clashes = s.clashes(r.inputs, sources)
		env.Sources = append(env.Sources, record)
		if s.origin == OriginApp && s.obstacle == "" && r.place.InPod && !r.app.SameContainer {
			env.Drift = drift(s.links.Services, sources[0].links.Services)
			env.Drift.Cleared = sources[0].namesAPIService() && !s.namesAPIService()
		}
	}
	r.publish(func(s *Snapshot) { s.Env = env })
}

// readSources gives ours, then the app's, then the saved one.
func readSources(in *inputs) []source {
	ourLimit, _ := procfs.Default.Self().SoftLimit(procfs.StackSize)
	sources := []source{{origin: OriginSelf, entries: os.Environ(), stackLimit: ourLimit}}
	if in.app != nil {
		sources = append(sources, readAppSource(in.app.PID))
	}
	if in.options.EnvFile != nil {
		sources = append(sources, source{origin: OriginFile, entries: in.savedEnv})
	}
	for i := range sources {
		sources[i].links = servicelinks.Recognise(sources[i].entries)
	}
	return sources
}

func readAppSource(pid int) source {
	process := procfs.Default.Process(pid)
	data, err := process.ReadFile("environ")
	entries, intact := envfile.ParseEnviron(string(data))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return source{origin: OriginApp, obstacle: ObstacleDenied}
	case err != nil:
		return source{origin: OriginApp, obstacle: ObstacleNoProcess}
	case !intact:
		return source{origin: OriginApp, obstacle: ObstacleOverwritten}
	}
	limit, _ := process.SoftLimit(procfs.StackSize)
	return source{origin: OriginApp, entries: entries, stackLimit: limit}
}

func (s source) namesAPIService() bool {
	return slices.ContainsFunc(s.entries, func(entry string) bool { return strings.HasPrefix(entry, "KUBERNETES_SERVICE_HOST=") })
}

func (s source) size() EnvSize {
	size := EnvSize{Variables: len(s.entries), Bytes: servicelinks.Bytes(s.entries), Services: len(s.links.Services)}
	for _, service := range s.links.Services {
		size.LinkVariables += service.Variables
		size.LinkBytes += service.Bytes
	}
	return size
}

func (s source) describe() Environment {
	env := Environment{Origin: s.origin, Obstacle: s.obstacle}
	if s.obstacle != "" {
		return env
	}
	env.EnvSize = s.size()
	env.UsedBytes = servicelinks.ExecBytes(env.Variables, env.Bytes)
	env.LimitBytes = servicelinks.ExecLimit(cmp.Or(s.stackLimit, servicelinks.DefaultStackBytes))
	env.LimitAssumed = s.stackLimit == 0
	for _, entry := range s.entries {
		name, _, named := strings.Cut(entry, "=")
		env.NameListBytes += len("${} ") + len(name)
		if named && len(entry)+1 > env.LongestBytes {
			env.LongestName, env.LongestBytes = name, len(entry)+1
		}
	}
	// A short variable's name is of no use, and in a saved listing it may be a scrap of a value.
	if env.LongestBytes < servicelinks.MaxStringBytes/8 {
		env.LongestName = ""
	}
	env.LongestName = safetext.Escape(safetext.Clip(env.LongestName, maxNameBytes))

	for _, service := range s.links.Services {
		env.AllServices = append(env.AllServices, LinkedService{
			Name: servicelinks.ServiceName(service.Prefix), Address: service.Address,
			Ports: len(service.Ports), Variables: service.Variables, Bytes: service.Bytes,
		})
	}
	slices.SortStableFunc(env.AllServices, func(a, b LinkedService) int { return cmp.Compare(b.Bytes, a.Bytes) })
	env.Heaviest = env.AllServices[:min(len(env.AllServices), savedServices)]
	return env
}

func (s source) clashes(in *inputs, all []source) []Clash {
	own := appNames(in, s)
	var clashes []Clash
	for _, service := range s.links.Services {
		clash := Clash{Variable: service.Prefix + "_PORT", Value: service.PortURL}
		if clash.Value == "" || service.Prefix == servicelinks.APIService {
			continue
		}
		if slices.Contains(own, service.Prefix) || servicelinks.Breaks(clash.Variable) != "" {
			clash.Overridden = s.origin == OriginSelf && appOverrides(in, all, clash.Variable)
			clashes = append(clashes, clash)
		}
	}
	return clashes
}

// appNames gives, as prefixes, what the app may be called: after its workload, container or program.
func appNames(in *inputs, s source) []string {
	var names []string
	if s.origin != OriginFile {
		names = append(names, servicelinks.WorkloadName(in.place.Pod))
		if in.app != nil {
			names = append(names, in.app.Container, in.app.Name, strings.TrimSuffix(in.app.Name, "-server"))
		}
	}
	for _, entry := range s.entries {
		if hostname, found := strings.CutPrefix(entry, "HOSTNAME="); found && !in.place.HostNetwork {
			names = append(names, servicelinks.WorkloadName(hostname))
		}
	}
	for i, name := range names {
		names[i] = servicelinks.Prefix(name)
	}
	return names
}

// appOverrides reports whether the app sets the variable itself. Our environment cannot show that.
func appOverrides(in *inputs, sources []source, variable string) bool {
	for _, s := range sources[1:] {
		for i, entry := range s.entries {
			if strings.HasPrefix(entry, variable+"=") && !s.links.IsLink[i] && !strings.Contains(entry, "://") {
				return true
			}
		}
	}
	if in.pod == nil {
		return false
	}
	for _, container := range in.pod.Spec.Containers {
		if in.app != nil && in.app.Container != "" && in.app.Container != container.Name {
			continue
		}
		for _, set := range container.Env {
			if set.Name == variable {
				return true
			}
		}
	}
	return false
}

func drift(atStart, today []servicelinks.Linked) *Drift {
	note := func(list *DriftedServices, prefix string) {
		if list.Count++; list.Count <= driftNames {
			list.Names = append(list.Names, servicelinks.ServiceName(prefix))
		}
	}
	find := func(services []servicelinks.Linked, prefix string) (int, bool) {
		return slices.BinarySearchFunc(services, prefix, func(s servicelinks.Linked, prefix string) int {
			return cmp.Compare(s.Prefix, prefix)
		})
	}
	var d Drift
	for _, now := range today {
		if i, found := find(atStart, now.Prefix); !found {
			note(&d.Added, now.Prefix)
		} else if atStart[i].Address != now.Address || !slices.Equal(atStart[i].Ports, now.Ports) {
			note(&d.Changed, now.Prefix)
		}
	}
	for _, then := range atStart {
		if _, found := find(today, then.Prefix); !found {
			note(&d.Removed, then.Prefix)
		}
	}
	return &d
}
