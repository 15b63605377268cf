// Package environments reads our environment, the app's and a saved one, with their values.
package environments

import (
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"slices"

	"podtriage/internal/safetext"
	"podtriage/internal/servicelinks"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/envfile"
	"podtriage/probes/record"
)

// Source is an environment with its values, which stay out of the snapshot.
type Source struct {
	Origin     record.Origin
	Obstacle   record.Obstacle
	Entries    []string
	Links      servicelinks.Links
	StackLimit uint64 // 0 when not known
}

// Read gives our own environment, then the app's, then the one from --env-file.
func Read(in *run.Inputs) []Source {
	ourLimit, _ := procfs.Default.Self().SoftLimit(procfs.StackSize)
	sources := []Source{{Origin: record.OriginSelf, Entries: os.Environ(), StackLimit: ourLimit}}
	if in.App != nil {
		sources = append(sources, readAppSource(in.App.PID))
	}
	if in.Options.EnvFile != nil {
		sources = append(sources, Source{Origin: record.OriginFile, Entries: in.SavedEnv})
	}
	for i := range sources {
		sources[i].Links = servicelinks.Recognise(sources[i].Entries)
	}
	return sources
}

func readAppSource(pid int) Source {
	process := procfs.Default.Process(pid)
	data, err := process.ReadFile("environ")
	entries, intact := envfile.ParseEnviron(string(data))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Source{Origin: record.OriginApp, Obstacle: record.ObstacleDenied}
	case err != nil:
		return Source{Origin: record.OriginApp, Obstacle: record.ObstacleNoProcess}
	case !intact:
		return Source{Origin: record.OriginApp, Obstacle: record.ObstacleOverwritten}
	}
	limit, _ := process.SoftLimit(procfs.StackSize)
	return Source{Origin: record.OriginApp, Entries: entries, StackLimit: limit}
}

// Size counts the variables and their bytes, in all and of the Service links.
func (s Source) Size() record.EnvSize {
	size := record.EnvSize{Variables: len(s.Entries), Bytes: servicelinks.Bytes(s.Entries), Services: len(s.Links.Services)}
	for _, service := range s.Links.Services {
		size.LinkVariables += service.Variables
		size.LinkBytes += service.Bytes
	}
	return size
}

// ServicesByAddress names the Services that any of the environments has links for.
func ServicesByAddress(in *run.Inputs) map[netip.Addr]string {
	names := map[netip.Addr]string{}
	// Our environment has the newest links, so it is applied last: a reused address then gets its present name.
	for _, source := range slices.Backward(Read(in)) {
		for _, service := range source.Links.Services {
			if address, err := netip.ParseAddr(service.Address); err == nil {
				names[address] = safetext.Escape(servicelinks.ServiceName(service.Prefix))
			}
		}
	}
	return names
}
