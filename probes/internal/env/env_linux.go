// Package env is the sensor that reads the environments: their size, their Service links, and what those links break.
package env

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"podtriage/internal/safetext"
	"podtriage/internal/servicelinks"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/environments"
	"podtriage/probes/record"
)

const (
	savedServices = 20 // how many of an environment's largest Services a report lists
	driftNames    = 5
	maxNameBytes  = 100
)

// Measure runs the sensor.
func Measure(_ context.Context, r *run.Run, publish func(*record.Env)) {
	sources := environments.Read(r.Inputs)
	env := &record.Env{}
	for _, s := range sources {
		result := describe(s)
		result.Clashes = findClashes(s, r.Inputs, sources)
		env.Sources = append(env.Sources, result)
		if s.Origin == record.OriginApp && s.Obstacle == "" && r.Place.InPod && !r.App.SameContainer {
			env.Drift = drift(s.Links.Services, sources[0].Links.Services)
			env.Drift.Cleared = namesAPIService(sources[0]) && !namesAPIService(s)
		}
	}
	publish(env)
}

func namesAPIService(s environments.Source) bool {
	return slices.ContainsFunc(s.Entries, func(entry string) bool { return strings.HasPrefix(entry, "KUBERNETES_SERVICE_HOST=") })
}

func describe(s environments.Source) record.Environment {
	env := record.Environment{Origin: s.Origin, Obstacle: s.Obstacle}
	if s.Obstacle != "" {
		return env
	}
	env.EnvSize = s.Size()
	env.UsedBytes = servicelinks.ExecBytes(env.Variables, env.Bytes)
	env.LimitBytes = servicelinks.ExecLimit(cmp.Or(s.StackLimit, servicelinks.DefaultStackBytes))
	env.LimitAssumed = s.StackLimit == 0
	for _, entry := range s.Entries {
		name, _, named := strings.Cut(entry, "=")
		env.NameListBytes += len("${} ") + len(name)
		if named && len(entry)+1 > env.LongestBytes {
			env.LongestName, env.LongestBytes = name, len(entry)+1
		}
	}
	// Name the longest variable only if it is near the size limit. In a saved file, a "name" may be part of a secret value.
	if env.LongestBytes < servicelinks.MaxStringBytes/8 {
		env.LongestName = ""
	}
	env.LongestName = safetext.Escape(safetext.Clip(env.LongestName, maxNameBytes))

	for _, service := range s.Links.Services {
		env.AllServices = append(env.AllServices, record.LinkedService{
			Name: servicelinks.ServiceName(service.Prefix), Address: service.Address,
			Ports: len(service.Ports), Variables: service.Variables, Bytes: service.Bytes,
		})
	}
	slices.SortStableFunc(env.AllServices, func(a, b record.LinkedService) int { return cmp.Compare(b.Bytes, a.Bytes) })
	env.Heaviest = env.AllServices[:min(len(env.AllServices), savedServices)]
	return env
}

func findClashes(s environments.Source, in *run.Inputs, all []environments.Source) []record.Clash {
	own := appNames(in, s)
	var clashes []record.Clash
	for _, service := range s.Links.Services {
		clash := record.Clash{Variable: service.Prefix + "_PORT", Value: service.PortURL}
		if clash.Value == "" || service.Prefix == servicelinks.APIService {
			continue
		}
		if slices.Contains(own, service.Prefix) || servicelinks.Breaks(clash.Variable) != "" {
			clash.Overridden = s.Origin == record.OriginSelf && appOverrides(in, all, clash.Variable)
			clashes = append(clashes, clash)
		}
	}
	return clashes
}

// appNames guesses the prefixes of the app's own variables, from the names of its workload, container and program.
func appNames(in *run.Inputs, s environments.Source) []string {
	var names []string
	if s.Origin != record.OriginFile {
		names = append(names, servicelinks.WorkloadName(in.Place.Pod))
		if in.App != nil {
			names = append(names, in.App.Container, in.App.Name, strings.TrimSuffix(in.App.Name, "-server"))
		}
	}
	for _, entry := range s.Entries {
		if hostname, found := strings.CutPrefix(entry, "HOSTNAME="); found && !in.Place.HostNetwork {
			names = append(names, servicelinks.WorkloadName(hostname))
		}
	}
	for i, name := range names {
		names[i] = servicelinks.Prefix(name)
	}
	return names
}

// appOverrides reports whether the app's container sets the variable itself, which the debug container's environment
// cannot show.
func appOverrides(in *run.Inputs, sources []environments.Source, variable string) bool {
	for _, s := range sources[1:] {
		for i, entry := range s.Entries {
			if strings.HasPrefix(entry, variable+"=") && !s.Links.IsLink[i] && !strings.Contains(entry, "://") {
				return true
			}
		}
	}
	if in.Pod == nil {
		return false
	}
	for _, container := range in.Pod.Spec.Containers {
		if in.App != nil && in.App.Container != "" && in.App.Container != container.Name {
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

func drift(atStart, today []servicelinks.Linked) *record.Drift {
	note := func(list *record.DriftedServices, prefix string) {
		list.Count++
		if list.Count <= driftNames {
			list.Names = append(list.Names, servicelinks.ServiceName(prefix))
		}
	}
	find := func(services []servicelinks.Linked, prefix string) (int, bool) {
		return slices.BinarySearchFunc(services, prefix, func(s servicelinks.Linked, prefix string) int {
			return cmp.Compare(s.Prefix, prefix)
		})
	}
	var d record.Drift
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
