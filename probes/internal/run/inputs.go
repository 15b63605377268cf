package run

import (
	"fmt"
	"net/netip"
	"os/exec"
	"slices"

	"podtriage/internal/manifest"
	"podtriage/internal/textfile"
	"podtriage/internal/traffic"
	"podtriage/probes/internal/shared/envfile"
	"podtriage/probes/internal/shared/pace"
	"podtriage/probes/internal/shared/resolver"
	"podtriage/probes/record"
)

// Inputs are the Options, checked and parsed before anything is measured. They never change.
type Inputs struct {
	Options    Options
	Pod        *manifest.Pod // from Options.PodFile, or nil
	SavedEnv   []string      // from Options.EnvFile
	DNSServers []netip.AddrPort
	Place      record.Place
	App        *record.App // nil where no app is to be expected; its PID is 0 when none is visible
	Pace       *pace.Pacer // nil where we share no CPU limit with the app
	// Lookups counts the lookups sent to public resolvers. It is the only field that changes.
	Lookups *Ledger
}

// ParseInputs checks the options and parses their files. The caller fills in Place, App and Pace.
func ParseInputs(options Options) (*Inputs, error) {
	in := &Inputs{Options: options, Lookups: &Ledger{}}
	var err error
	if file := options.PodFile; file != nil {
		in.Pod, err = manifest.ParsePod(file.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	if file := options.EnvFile; file != nil {
		in.SavedEnv, err = envfile.Parse(file.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	if file := options.ResolvConf; file != nil {
		in.Options.ResolvConf = &File{Name: file.Name, Data: textfile.Decode(file.Data)}
		if err := resolver.CheckConfig(string(in.Options.ResolvConf.Data)); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	in.DNSServers, err = traffic.ParseDNSServers(options.DNSServers)
	if err != nil {
		return nil, err
	}
	if err := traffic.CheckNames(options.Names); err != nil {
		return nil, err
	}
	for _, shell := range options.Shells {
		if _, err := exec.LookPath(shell); err != nil {
			return nil, fmt.Errorf(`bad shell "%s": no such program; use a path such as /bin/bash`, shell)
		}
	}
	return in, nil
}

// ParseTargets gives the targets that the options name, each once.
func ParseTargets(options Options) ([]traffic.Target, error) {
	targets, err := traffic.ParseTargets(options.Targets, options.IPVersion)
	onlyHTTP := slices.Equal(options.Sensors, []record.Sensor{record.SensorHTTP})
	if err != nil || !onlyHTTP {
		return targets, err
	}
	return targets, traffic.RequireURLs(targets)
}

// NewResolver looks names up as the options say: --resolv-conf and --dns-server.
func (in *Inputs) NewResolver() *resolver.Resolver {
	text := resolver.SystemConfig()
	if file := in.Options.ResolvConf; file != nil {
		text = string(file.Data)
	}
	res := resolver.New(text)
	if len(in.DNSServers) > 0 {
		res.Config.Servers = in.DNSServers
	}
	return res
}
