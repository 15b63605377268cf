package probes

import (
	"fmt"
	"net/netip"
	"os/exec"
	"slices"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/internal/envfile"
)

// inputs are the Options, checked and parsed before anything is measured. They never change.
type inputs struct {
	options    Options
	pod        *manifest.Pod // from Options.PodFile, or nil
	savedEnv   []string      // from Options.EnvFile
	dnsServers []netip.AddrPort
	place      Place
	app        *App // nil where no app is to be expected; its PID is 0 when none is visible
}

func parseInputs(options Options) (*inputs, error) {
	in := &inputs{options: options}
	var err error
	if file := options.PodFile; file != nil {
		if in.pod, err = manifest.ParsePod(file.Data); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	if file := options.EnvFile; file != nil {
		if in.savedEnv, err = envfile.Parse(file.Data); err != nil {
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
		in.dnsServers = append(in.dnsServers, server)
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

func parseTargets(options Options) ([]target, error) {
	var targets []target
	for _, text := range options.Targets {
		var err error
		if targets, err = withTarget(targets, text, options.IPVersion); err != nil {
			return nil, err
		}
	}
	onlyHTTP := slices.Equal(options.Probes, []Probe{ProbeHTTP})
	for _, t := range targets {
		if onlyHTTP && t.url == nil {
			return nil, fmt.Errorf(`bad URL "%s": use a form such as http://%[1]s/healthz`, t.label)
		}
	}
	return targets, nil
}
