package demo

import (
	"time"

	"podtriage/internal/dnsstage"
	"podtriage/probes"
	"podtriage/probes/record"
)

const (
	stagedName       = "api.example.com"
	stagedResolvConf = "search shop.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5\n"
	// lostPairEvery loses enough of the sample's 150 pairs to show that only pairs are hit.
	lostPairEvery = 10
	// stagedMissDelay, at each of three search domains, adds up to a cost that hurts.
	stagedMissDelay = 30 * time.Millisecond
)

func dnsFaults() []Fault {
	return []Fault{{
		Name:    "dns",
		Story:   "a loopback resolver that drops one query of every tenth A and AAAA pair, and is slow to say NXDOMAIN",
		sensors: []record.Sensor{record.SensorDNS},
		stage:   stageDNS,
	}}
}

func stageDNS(s *Stage) error {
	zone := dnsstage.Zone(stagedName + ".")
	server, err := dnsstage.Start(dnsstage.DropFromPairs(lostPairEvery, func(q dnsstage.Query) dnsstage.Reply {
		reply := zone(q)
		if reply.Rcode == dnsstage.NoName {
			reply.Delay = stagedMissDelay
		}
		return reply
	}))
	if err != nil {
		return err
	}
	s.onClose(server.Close)
	s.Options.Names = append(s.Options.Names, stagedName)
	s.Options.DNSServers = []string{server.Addr().String()}
	s.Options.ResolvConf = &probes.File{Name: "staged-resolv.conf", Data: []byte(stagedResolvConf)}
	return nil
}
