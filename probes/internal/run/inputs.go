package run

import (
	"fmt"
	"net/netip"
	"os/exec"
	"slices"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/internal/shared/envfile"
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
}

// ParseInputs leaves Place and App to its caller.
func ParseInputs(options Options) (*Inputs, error) {
	in := &Inputs{Options: options}
	var err error
	if file := options.PodFile; file != nil {
		if in.Pod, err = manifest.ParsePod(file.Data); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	if file := options.EnvFile; file != nil {
		if in.SavedEnv, err = envfile.Parse(file.Data); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	if file := options.ResolvConf; file != nil && slices.Contains(file.Data, 0) {
		return nil, fmt.Errorf("%s: binary or UTF-16, where a resolv.conf is plain text", file.Name)
	}
	for _, text := range options.DNSServers {
		server, err := parseDNSServer(text)
		if err != nil {
			return nil, err
		}
		in.DNSServers = append(in.DNSServers, server)
	}
	for _, name := range options.Names {
		if err := checkHost(name); err != nil {
			return nil, fmt.Errorf(`bad name "%s": %w; use a name such as db.example.com`, safetext.MaskURL(name), err)
		}
	}
	for _, shell := range options.Shells {
		if _, err := exec.LookPath(shell); err != nil {
			return nil, fmt.Errorf(`bad shell "%s": no such program; use a path such as /bin/bash`, shell)
		}
	}
	return in, nil
}

func parseDNSServer(text string) (netip.AddrPort, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.AddrPortFrom(address, 53), nil
	}
	server, err := netip.ParseAddrPort(text)
	if err != nil || server.Port() == 0 {
		return server, fmt.Errorf(`bad DNS server "%s": use IP, IP:PORT or [IPV6]:PORT`, safetext.MaskURL(text))
	}
	return server, nil
}

// ParseTargets gives the targets that the options name, each once.
func ParseTargets(options Options) ([]Target, error) {
	var targets []Target
	for _, text := range options.Targets {
		var err error
		if targets, err = WithTarget(targets, text, options.IPVersion); err != nil {
			return nil, err
		}
	}
	onlyHTTP := slices.Equal(options.Probes, []record.Probe{record.ProbeHTTP})
	for _, t := range targets {
		if onlyHTTP && t.URL == nil {
			return nil, fmt.Errorf(`bad URL "%s": use a form such as http://%[1]s/healthz`, t.Label)
		}
	}
	return targets, nil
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
