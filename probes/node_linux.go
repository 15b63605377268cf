package probes

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/netfilter"
	"podtriage/probes/internal/nodenet"
	"podtriage/probes/internal/procfs"
)

const (
	// nodeWindow is the kubelet's default probe period, so that each such probe is seen once.
	nodeWindow = 10 * time.Second
	// nodeSampleEvery catches a short peak of the conntrack table, and keeps a live view moving.
	nodeSampleEvery = 250 * time.Millisecond
	// maxSNATRules bounds the report: some network plugins add a rule for each pod.
	maxSNATRules = 100
	// maxRuleTextBytes is the longest comment that iptables takes.
	maxRuleTextBytes = 256
)

func measureNode(ctx context.Context, r *run) {
	// First of all, since the connect probe starts at the same moment.
	conntrack := watchConntrack(ctx)
	network, applies := whoseNetwork(nodenet.Read(procfs.Default), r.place)
	if !applies && !r.named {
		return
	}
	node := Node{Network: network}
	if network != NetworkOfPod {
		node.SNAT = readSNAT(ctx)
	}
	execs := watchExecLoad()
	if network == NetworkOfPod && execs == nil {
		r.publish(func(s *Snapshot) { s.Node = &node })
		return
	}

	window := r.window
	if r.named && r.options.Duration == 0 {
		window = nodeWindow
	}
	var polling sync.WaitGroup
	defer polling.Wait()
	pollCtx, stopPolling := context.WithCancel(ctx)
	defer stopPolling()
	if execs != nil {
		polling.Go(func() { execs.poll(pollCtx) })
	}
	for start := time.Now(); ; {
		// Asked before the counters are read, so that they cover the last connect.
		watched := time.Since(start)
		last := ctx.Err() != nil || (watched >= window && !stillConnecting(r.snapshot()))
		sample := node
		sample.WatchedS = watched.Round(time.Millisecond).Seconds()
		if network != NetworkOfPod {
			sample.Conntrack = conntrack.sample(context.WithoutCancel(ctx))
		}
		if execs != nil {
			sample.ExecLoad = execs.sample(last)
		}
		r.publish(func(s *Snapshot) { s.Node = &sample })
		if last {
			return
		}
		r.progress(min(watched.Seconds()/window.Seconds(), 0.99))
		pause := nodeSampleEvery
		if left := window - watched; left > 0 {
			pause = min(pause, left)
		}
		sleepUntil(ctx, time.Now().Add(pause))
	}
}

// whoseNetwork also says whether a default run covers it. A laptop that routes
// for its Docker containers is examined only on request.
func whoseNetwork(signs nodenet.Signs, place Place) (network NodeNetwork, byDefault bool) {
	switch {
	case signs.Kubelet || place.HostNetwork:
		return NetworkOfNode, true
	case signs.Routes(place.InPod):
		return NetworkOfRouter, !signs.First
	case signs.First && !place.InPod:
		return NetworkOfHost, false
	}
	return NetworkOfPod, false
}

func stillConnecting(s Snapshot) bool {
	return slices.ContainsFunc(s.Progress, func(p Progress) bool {
		return p.Probe == ProbeConnect && p.State != Stopped && !s.Finished(ProbeConnect)
	})
}

type conntrackWatch struct {
	record Conntrack
	start  netfilter.Counters
}

func watchConntrack(ctx context.Context) *conntrackWatch {
	w := &conntrackWatch{}
	_, _, err := netfilter.ReadTable(procfs.Default)
	if err == nil {
		w.start, err = netfilter.ReadCounters(ctx, procfs.Default)
	}
	w.record.InsertFailedBefore = int(w.start.InsertFailed)
	if w.record.Absent = errors.Is(err, netfilter.ErrNoConntrack); err != nil && !w.record.Absent {
		w.record.Unread = safetext.Escape(err.Error())
	}
	return w
}

func (w *conntrackWatch) sample(ctx context.Context) *Conntrack {
	if entries, limit, err := netfilter.ReadTable(procfs.Default); err == nil {
		w.record.Entries, w.record.MaxEntries = max(w.record.Entries, entries), limit
	}
	record := w.record
	if record.Absent || record.Unread != "" {
		return &record
	}
	now, err := netfilter.ReadCounters(ctx, procfs.Default)
	if err != nil {
		record.Unread = safetext.Escape(err.Error())
		return &record
	}
	rise := now.Since(w.start)
	record.InsertFailed, record.Drops, record.EarlyDrops = int(rise.InsertFailed), int(rise.Drop), int(rise.EarlyDrop)
	return &record
}

func readSNAT(ctx context.Context) *SNAT {
	var snat SNAT
	var fullyRandom []SNATRule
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
	begin := func() { snat, fullyRandom = SNAT{}, nil }
	if err := netfilter.EachNftRule(ctx, begin, add); err != nil {
		snat.Unread = append(snat.Unread, "nftables and iptables-nft: "+safetext.Escape(err.Error()))
	}
	for _, err := range netfilter.EachLegacyRule(procfs.Default, add) {
		snat.Unread = append(snat.Unread, safetext.Escape(err.Error()))
	}
	snat.Rules = append(snat.Rules, fullyRandom[:min(len(fullyRandom), maxSNATRules-len(snat.Rules))]...)
	return &snat
}

func snatRuleOf(rule netfilter.Rule) SNATRule {
	safe := func(text string) string { return safetext.Clip(safetext.Escape(text), maxRuleTextBytes) }
	action := "SNAT"
	if rule.Masquerade {
		action = "MASQUERADE"
	}
	return SNATRule{
		Backend: rule.Backend, Family: rule.Family, Table: safe(rule.Table), Chain: safe(rule.Chain), Handle: rule.Handle,
		Action: action, FullyRandom: rule.FullyRandom, Random: rule.Random, Comment: safe(safetext.MaskText(rule.Comment)),
	}
}
