package advice

import (
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// Holder names the other container of the pod that listens on an address. It is empty for the app's own listener,
// or if that is not known.
func Holder(s *record.Snapshot, address string) string {
	if s.Vitals == nil || s.Vitals.Waits == nil {
		return ""
	}
	foreign := func(l record.Listener) bool { return l.Foreign && samePort(l.Address, address) }
	if !slices.ContainsFunc(s.Vitals.Waits.Listeners, foreign) {
		return ""
	}
	for _, other := range s.OtherContainers {
		if slices.ContainsFunc(other.Listens, func(held string) bool { return samePort(held, address) }) {
			return other.Name
		}
	}
	var others []string
	for _, c := range s.Containers {
		if c.App {
			continue
		}
		if c.Declared != nil && slices.Contains(c.Declared.Ports, int(network.Port(address))) {
			return c.Name
		}
		others = append(others, c.Name)
	}
	if len(others) == 1 {
		return others[0]
	}
	return ""
}

func samePort(a, b string) bool {
	return a == b || network.Port(a) != 0 && network.Port(a) == network.Port(b)
}

// HolderFix is the next step for a listener of another container than the app's.
func HolderFix(s *record.Snapshot, address string) string {
	if name := Holder(s, address); name != "" {
		return "Container " + name + Step(s, " of this pod holds that listener. Examine it", Here.Run().In(Container{Name: name}))
	}
	return Step(s, "Another container of this pod holds that listener. See which, and examine it",
		ContainerPorts()) + Line(s, Here.Run().In(Container{Name: "CONTAINER"}))
}

// OwnerOf gives what stands behind a peer in the cluster, or nil.
func OwnerOf(s *record.Snapshot, subject string) *record.PeerOwner {
	at := slices.IndexFunc(s.PeerOwners, func(owner record.PeerOwner) bool { return owner.Subject == subject })
	if at < 0 {
		return nil
	}
	return &s.PeerOwners[at]
}

// OwnerWords completes "The peer is ...".
func OwnerWords(owner *record.PeerOwner) string {
	pods := strings.Join(owner.Pods, ", ")
	if more := owner.PodCount - len(owner.Pods); more > 0 {
		pods += fmt.Sprintf(" and %d more", more)
	}
	switch {
	case owner.Direct && owner.Service == "":
		return fmt.Sprintf("pod %s in namespace %s", pods, owner.Namespace)
	case owner.Direct:
		return fmt.Sprintf("pod %s of Service %s in namespace %s", pods, owner.Service, owner.Namespace)
	case owner.PodCount == 0:
		return fmt.Sprintf("Service %s in namespace %s, behind which no running pod was found", owner.Service, owner.Namespace)
	}
	return fmt.Sprintf("Service %s in namespace %s, with %s: %s", owner.Service, owner.Namespace, human.Plural(owner.PodCount, "pod"), pods)
}

// LeadToOwners adds to each finding about a peer the command that examines the peer's pods. For a
// database outside the cluster whose calls hang, it adds the query that shows a lock's holder.
func LeadToOwners(s *record.Snapshot, results []report.Result) {
	for i, result := range results {
		step := ""
		switch owner := OwnerOf(s, result.Subject); {
		case !result.Status.AtLeast(report.Warning):
		case result.Cause == report.CauseRoundTrips, result.Cause == report.CauseSocketLeak: // to be fixed in this pod
		case owner != nil && !owner.Followed:
			step = ownerFix(s, owner)
		case owner == nil && result.Cause == report.CauseSlowDependency && callsHang(s, result.Subject):
			step = peerHolderStep(result.Subject)
		}
		if step != "" {
			results[i].Fix = strings.TrimSpace(result.Fix + "\n" + step)
		}
	}
}

func callsHang(s *record.Snapshot, peer string) bool {
	const hangMS = 3000
	return s.Vitals != nil && s.Vitals.Waits != nil &&
		slices.ContainsFunc(s.Vitals.Waits.Dependencies, func(d record.Dependency) bool {
			return d.Address == peer && d.OldestMS >= hangMS
		})
}

func ownerFix(s *record.Snapshot, owner *record.PeerOwner) string {
	if owner.PodCount == 0 {
		return Step(s, "See where it leads", DescribeService(owner.Service, owner.Namespace))
	}
	args := []string{"service/" + owner.Service, "-n", owner.Namespace}
	if owner.Direct {
		args[0] = "pod/" + owner.Pods[0]
	}
	if owner.PodCount > 1 {
		args = append(args, "--all")
	}
	return Step(s, "Examine the peer, by --follow or with", WithPlugin.Run(args...))
}
