package connect

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/network"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// Each function here scores one cause. Its first clue says how the
// cause loses packets; the others are what this run saw.

func (k *clues) snat() candidate {
	c := candidate{
		cause: causeSNAT, score: likely,
		clues:   []string{"When two connections race for one SNAT port, the node drops one's SYN."},
		confirm: advice.OnNodeAsAdmin.Run("node", k.Address),
		fix:     "If insert_failed rises, look at the node's SNAT rules. " + network.FullyRandomFix + " More nodes only dilute the race.",
	}
	c.weigh(k.Scope == record.ConnectPublic, hint, "Traffic to a public address goes through SNAT.")
	c.weigh(k.ofControl == spared, hint/2, "The API Service, which some clusters reach without SNAT, is spared.")
	c.weigh(k.ofControl == suffers, hint, "The API Service, which many clusters reach through SNAT, loses SYNs too.")
	c.weigh(k.insertFailed() > 0 && !k.allSNATFullyRandom(), proof,
		fmt.Sprintf("This node's insert_failed rose by %s meanwhile.", human.Count(k.insertFailed())))
	c.against(k.cliff || k.inRuns || k.constant || k.ofClosed == spared, sign)
	c.against(k.share(k.bad) >= heavyLoss, sign)
	c.against(k.Loss.SYNACKs > 0, hint)
	c.against(k.conntrack() != nil && (k.insertFailed() == 0 || k.allSNATFullyRandom()), sign)
	return c
}

func (k *clues) pathLoss() candidate {
	c := candidate{
		cause: causePathLoss, score: likely,
		clues: []string{"A bad link, an overloaded interface or a filter on the way drops packets of any kind."},
		confirm: advice.Here.Tool(fmt.Sprintf("mtr --report --tcp --port %d %s",
			k.address.Port(), safetext.ShellWord(k.address.Addr().String()))),
		fix: "Repair or avoid the first hop from which loss goes on to the end. If it is the node, read its interface's " +
			"drop counters (ip -s link, ethtool -S) and its cloud's packet limits.",
	}
	c.weigh(k.ofControl == suffers, hint, "The API Service loses SYNs too, so the fault is near this pod.")
	c.weigh(k.ofClosed == suffers, hint, "A closed port on the same host loses SYNs too, which clears the server's program.")
	c.weigh(k.Loss.SYNs > 0 && k.Loss.SYNACKs > 0, sign, "Packets are lost in both directions.")
	c.against(k.cliff || k.inRuns || k.constant, hint/2)
	c.against(k.ofClosed == spared, sign)
	return c
}

func (k *clues) acceptQueue() candidate {
	c := candidate{
		cause: causeAcceptQueue, score: possible,
		clues:   []string{"A server drops SYNs while its accept queue is full."},
		confirm: k.confirmAcceptQueue(),
		fix:     "Make the server accept faster (is it throttled or blocked?), then raise its listen backlog and net.core.somaxconn.",
	}
	if k.looksLikeService() {
		c.clues = append(c.clues, "Behind a Service, each endpoint has its own.")
	}
	overflows, backlog := k.overflows()
	c.weigh(overflows > 0, proof,
		fmt.Sprintf("This listener, with a backlog of %s, dropped %s meanwhile.", human.Count(backlog), human.Plural(overflows, "packet")))
	c.weigh(k.isLocal(), sign, "The target is in this network namespace, so no network or SNAT is in between.")
	c.weigh(k.inRuns, sign, fmt.Sprintf("The loss comes in runs (%s in %s), as when a server stalls.",
		human.Plural(k.bad, "connect"), human.Plural(k.TroubleRuns, "run")))
	c.weigh(k.cliff, sign-hint/2, "Nearly every connect is hit from one moment on.")
	c.weigh(k.constant && k.Connected() > 0, sign, "Nearly every connect is hit.")
	c.weigh(k.ofClosed == spared, sign+hint, "A closed port on the same host is spared, so the path is sound.")
	c.against(k.ofClosed == suffers || k.Loss.SYNACKs > k.Loss.SYNs, sign)
	c.against(k.ofControl == suffers, sign)
	return c
}

// confirmAcceptQueue reads the queue's own count of drops. Nothing that a client sees can clear it.
func (k *clues) confirmAcceptQueue() advice.Command {
	if k.isLocal() {
		return advice.Here.Run(string(record.SensorApp))
	}
	return advice.InServerPod.Run(string(record.SensorApp))
}

func (k *clues) natPorts() candidate {
	c := candidate{
		cause: causeNATPorts, score: unlikely,
		clues:   []string{"A NAT that has no free port towards the target drops new SYNs."},
		confirm: advice.OnNodeAsAdmin.Run("node", k.Address),
		fix: "If the node's insert_failed stays flat, read the NAT gateway's port allocation errors. " +
			"Reuse connections, or give the NAT more ports or addresses.",
	}
	c.weigh(k.cliff, sign+hint, fmt.Sprintf("The first %s were clean and nearly all later ones were not.",
		human.Plural(k.FirstTrouble-1, "connect")))
	c.weigh(k.inRuns, sign-hint/2, "The loss comes in runs, as when ports run out and are freed again.")
	c.weigh(k.constant, hint, "Nearly every connect is hit, as when others hold all the ports.")
	c.weigh(k.Scope == record.ConnectPublic && !k.scattered, hint/2, "Traffic to a public address goes through NAT.")
	c.weigh(k.insertFailed() > 0 && (k.allSNATFullyRandom() || k.cliff || k.constant), proof,
		fmt.Sprintf("This node's insert_failed, which counts this too, rose by %s meanwhile.", human.Count(k.insertFailed())))
	return c
}

func (k *clues) deadEndpoint() candidate {
	c := candidate{
		cause: causeDeadEndpoint, score: unlikely,
		clues:   []string{"A Service or load balancer can go on sending to an endpoint that is gone."},
		confirm: advice.EndpointsOf(k.address.Addr()),
		fix:     "Connect to each endpoint to find the dead one. Replace it, and give it a readiness probe that fails when it does.",
	}
	if k.surelyNoService() {
		c.clues = []string{"This address is no Service, but a load balancer can go on sending to a server that is gone."}
		c.confirm = advice.Here.Run("connect", "BACKEND:PORT")
		c.fix = "If a load balancer has this address, connect to each of its backends to find the dead one."
	}
	c.against(k.surelyNoService(), hint)
	outright := k.Failed() - k.NoPorts
	if k.timesOutBeforeRetransmit() {
		outright -= k.TimedOut
	}
	oneIn := fmt.Sprintf("1 in %.0f", 1/k.share(k.bad))
	switch {
	case k.Connected() == 0 && k.TimedOut == 0:
		c.weigh(true, sign+hint, "Every connect is turned away, as by a Service with no ready endpoint.")
	case k.Connected() == 0:
		c.weigh(true, sign, "No connect is answered, as when the only endpoint is gone.")
	case k.cliff || k.inRuns:
		c.weigh(k.TimedOut == 0 && outright > 0, sign, "The failures come together, as when an endpoint restarts.")
	case 2*outright > k.bad:
		c.weigh(true, 2*sign, "A steady share, about "+oneIn+", never connects while the rest are clean.")
	case k.scattered && k.share(k.bad) >= heavyLoss:
		c.weigh(true, sign, "About "+oneIn+" is lost at random, "+
			"as when the node drops one endpoint's SYNs and the retransmit picks another.")
	}
	c.against(k.ofControl == suffers || k.ofClosed == suffers, hint)
	return c
}

func (k *clues) hairpin() candidate {
	c := candidate{
		cause:   causeHairpin,
		clues:   []string{"With hairpin mode off, a node drops the connects that a Service sends back to the pod that made them."},
		confirm: advice.EndpointsOf(k.address.Addr()),
		fix: "If this pod is among the endpoints, and other pods reach the Service, turn hairpin mode on in the network plugin " +
			"or the kubelet (hairpinMode). Or have the app call itself on localhost.",
	}
	place := k.snapshot.Place
	// The share that comes back to this pod is steady, and a retransmit takes the same way.
	fits := k.looksLikeService() && !k.isControl() && !place.HostNetwork && 2*k.TimedOut > k.bad && !k.cliff && !k.inRuns
	c.weigh(fits && k.namedLikeThisPod(), proof, "The Service is named like this pod.")
	c.weigh(fits && k.ListensHere, 2*sign, "This pod listens on the same port, so it may be one of the endpoints.")
	return c
}

func (k *clues) conntrackFull() candidate {
	c := candidate{
		cause: causeConntrackFull, score: unlikely,
		clues:   []string{"A node whose connection table is full drops new connections, wherever they go."},
		confirm: advice.OnNodeAsAdmin.Run("node", k.Address),
		fix:     "Raise net.netfilter.nf_conntrack_max (kube-proxy: conntrack.maxPerCore), and find what opens so many connections.",
	}
	c.weigh(k.ofControl == suffers, sign, "The API Service loses SYNs too.")
	c.weigh(k.cliff || k.inRuns, hint, "The loss comes in bursts.")
	c.against(k.ofControl == spared, sign)
	if table := k.conntrack(); table != nil {
		full := table.MaxEntries > 0 && float64(table.Entries) >= nearlyAll*float64(table.MaxEntries)
		c.weigh(full, proof, fmt.Sprintf("This node's table holds %s of %s entries.",
			human.Count(table.Entries), human.Count(table.MaxEntries)))
		c.against(!full && table.MaxEntries > 0, sign)
	}
	return c
}

func (k *clues) replyLoss() candidate {
	c := candidate{
		cause: causeReplyLoss, score: unlikely,
		clues: []string{"The SYN arrives, and the server's SYN-ACK is lost on the way back."},
		confirm: advice.OnNode.Tool(fmt.Sprintf("tcpdump -ni any host %s and tcp port %d",
			k.address.Addr().WithZone(""), k.address.Port())),
		fix: "Capture on the server, then on this node, to see where the reply ends. Look for an asymmetric route " +
			"(rp_filter), and for a stateless filter that blocks part of the ephemeral ports.",
	}
	c.weigh(k.Loss.SYNACKs > 0, sign, fmt.Sprintf("TCP timestamps show that %s got through and went unanswered.",
		human.Plural(k.Loss.SYNACKs, "SYN")))
	c.weigh(k.Loss.SYNACKs > 0 && k.Loss.SYNs == 0, sign, "No SYN was lost.")
	c.weigh(k.Loss.NoDirection > 0, hint, "Without TCP timestamps this looks the same as a lost SYN.")
	return c
}

func (k *clues) policy() candidate {
	c := candidate{
		cause: causePolicy, score: unlikely,
		clues:   []string{"A NetworkPolicy, security group or firewall can block connects, or limit their rate."},
		confirm: advice.NetworkPolicies(),
		fix:     "Allow egress from this pod and ingress at the target, on this port, in every layer that filters.",
	}
	if k.isLocal() {
		c.confirm = advice.Here.Tool("nft list ruleset")
		c.fix = "Remove the rule that drops this traffic."
	}
	c.weigh(k.isLocal(), hint, "Only a rule in this network namespace could.")
	c.weigh(k.Connected() == 0 && k.TimedOut > 0, sign+hint, "No SYN gets any answer, which is how a drop rule looks.")
	c.weigh(k.Connected() == 0 && k.TimedOut == 0, sign, "A reject rule answers just like this.")
	c.weigh(k.Connected() == 0 && k.ofControl == spared, hint/2, "The API Service answers, so the pod's network is up.")
	c.weigh(k.cliff, sign-hint, "A connection limit gives a cliff like this one.")
	return c
}

func (k *clues) neighbour() candidate {
	return candidate{
		cause: causeNeighbour, score: possible,
		clues:   []string{"When an ARP or neighbour reply is lost, SYNs wait a second for the next lookup."},
		confirm: advice.Here.Tool("ip neigh show"),
		fix: "Look for FAILED or INCOMPLETE entries here and on the node, and for \"neighbor table overflow\" in the " +
			"node's log; then raise net.ipv4.neigh.default.gc_thresh3.",
	}
}
