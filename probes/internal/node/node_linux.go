// Package node is the sensor that reads a node's conntrack counters, its source NAT rules, and the load of execs into
// its containers.
package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/internal/node/netfilter"
	"podtriage/probes/internal/node/nodenet"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/panics"
	"podtriage/probes/record"
)

const (
	// namedWindow is the kubelet's default probe period, so that each such probe is seen once.
	namedWindow = 10 * time.Second
	// sampleEvery catches a short peak of the conntrack table, and keeps a live view moving.
	sampleEvery = 250 * time.Millisecond
	// maxSNATRules bounds the report: some network plugins add a rule for each pod.
	maxSNATRules = 100
	// maxRuleTextBytes is the longest comment that iptables takes.
	maxRuleTextBytes = 256
)

// Measure runs the sensor.
func Measure(ctx context.Context, r *run.Run, publish func(*record.Node)) {
	// Read the counters first, since the connect sensor starts at the same moment.
	conntrack := trackConntrack(ctx)
	network, applies := whoseNetwork(nodenet.Read(procfs.Default), r.Place)
	if !applies && !r.Named {
		return
	}
	node := record.Node{Network: network}
	if network != record.NetworkOfPod {
		node.SNAT = readSNAT(ctx)
	}
	execs := trackExecLoad()
	if network == record.NetworkOfPod && execs == nil {
		publish(&node)
		return
	}

	window := r.Window
	if r.Named && r.Options.Duration == 0 {
		window = namedWindow
	}
	var polling sync.WaitGroup
	defer polling.Wait()
	pollCtx, stopPolling := context.WithCancel(ctx)
	defer stopPolling()
	var pods *podTracker
	if execs != nil {
		pods = trackPods()
		panics.Go(ctx, &polling, func() { execs.poll(pollCtx) })
	}
	for start := time.Now(); ; {
		// Decide on the last round before reading the counters, so that they cover the last connect.
		watched := time.Since(start)
		last := ctx.Err() != nil || (watched >= window && !stillConnecting(r.Snapshot()))
		sample := node
		sample.WatchedS = watched.Round(time.Millisecond).Seconds()
		if network != record.NetworkOfPod {
			sample.Conntrack = conntrack.sample(context.WithoutCancel(ctx))
		}
		if execs != nil {
			sample.ExecLoad = execs.sample(last)
			sample.Pods = pods.sample(last, execs.names)
		}
		publish(&sample)
		if last {
			return
		}
		r.Progress(min(watched.Seconds()/window.Seconds(), 0.99))
		pause := sampleEvery
		if left := window - watched; left > 0 {
			pause = min(pause, left)
		}
		run.SleepUntil(ctx, time.Now().Add(pause))
	}
}

// whoseNetwork says what kind of network namespace we are in, and whether a default run examines it. A laptop that
// routes for its Docker containers is examined only by `podtriage node`.
func whoseNetwork(signs nodenet.Signs, place record.Place) (network record.NodeNetwork, byDefault bool) {
	switch {
	case signs.Kubelet || place.HostNetwork:
		return record.NetworkOfNode, true
	case signs.Routes(place.InPod):
		return record.NetworkOfRouter, !signs.First
	case signs.First && !place.InPod:
		return record.NetworkOfHost, false
	}
	return record.NetworkOfPod, false
}

func stillConnecting(s record.Snapshot) bool {
	return slices.ContainsFunc(s.Progress, func(p record.Progress) bool {
		return p.Sensor == record.SensorConnect && p.State != record.Stopped && !s.Finished(record.SensorConnect)
	})
}

func readSNAT(ctx context.Context) *record.SNAT {
	var snat record.SNAT
	var fullyRandom []record.SNATRule
	add := func(rule netfilter.Rule) {
		snat.Total++
		list := &fullyRandom
		if !rule.FullyRandom {
			snat.NotFullyRandom++
			list = &snat.Rules
		}
		if len(*list) < maxSNATRules {
			*list = append(*list, snatRuleOf(rule))
		}
	}
	begin := func() { snat, fullyRandom = record.SNAT{}, nil }
	if err := netfilter.EachNftRule(ctx, begin, add); err != nil {
		snat.Unread = append(snat.Unread, "nftables and iptables-nft: "+safetext.Escape(err.Error()))
	}
	for _, err := range netfilter.EachLegacyRule(procfs.Default, add) {
		snat.Unread = append(snat.Unread, safetext.Escape(err.Error()))
	}
	snat.Rules = append(snat.Rules, fullyRandom[:min(len(fullyRandom), maxSNATRules-len(snat.Rules))]...)
	return &snat
}

func snatRuleOf(rule netfilter.Rule) record.SNATRule {
	safe := func(text string) string { return safetext.Clip(safetext.Escape(text), maxRuleTextBytes) }
	action := "SNAT"
	if rule.Masquerade {
		action = "MASQUERADE"
	}
	return record.SNATRule{
		Backend: rule.Backend, Family: rule.Family, Table: safe(rule.Table), Chain: safe(rule.Chain), Handle: rule.Handle,
		Action: action, FullyRandom: rule.FullyRandom, Random: rule.Random, Comment: safe(safetext.MaskText(rule.Comment)),
	}
}
