package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"sync"

	"podtriage/checks/report"
	"podtriage/cmd/internal/follow"
	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

// maxOwners bounds the look-ups of one report, and maxNamedPods the names that it keeps of each.
const maxOwners, maxNamedPods = 3, 5

// peerOwners only reads from the cluster. A peer that is outside it, or hidden from the user, gets none.
func (r *Runner) peerOwners(ctx context.Context, target Target, rep report.Report, scope Scope) (owners []record.PeerOwner) {
	var leads, blamed []string
	if scope.Follow {
		for _, lead := range follow.Leads(&rep) {
			leads = append(leads, lead.Peer)
		}
	}
	for _, d := range rep.Diagnoses {
		if follow.BlamesPeer(d) {
			blamed = append(blamed, d.Subject)
		}
	}
	var tried []string
	for _, peer := range slices.Concat(leads, blamed, unnamedPeers(rep)) {
		address := peerAddress(rep.Measurements, peer).Addr().Unmap()
		own := address.IsLoopback() || address.IsUnspecified() || hasAddress(target.Pod, address)
		if !address.IsValid() || own || slices.Contains(tried, peer) || len(tried) == maxOwners {
			continue
		}
		tried = append(tried, peer)
		if owner, found := r.ownerOf(ctx, target.Namespace(), address); found {
			owner.Subject = peer
			owner.Followed = slices.Contains(leads, peer)
			owners = append(owners, owner)
		}
	}
	return owners
}

// unnamedPeers hold enough of a budget to be shown, and have only an address so far.
func unnamedPeers(rep report.Report) (peers []string) {
	const shown = 0.1
	for _, budget := range rep.Budgets {
		for _, share := range budget.Shares {
			isPeer := share.Kind == report.SharePeer || share.Kind == report.ShareNagle
			if isPeer && share.Name == "" && share.Share >= shown {
				peers = append(peers, share.Subject)
			}
		}
	}
	return peers
}

// peerAddress is the address behind a subject, which may be a name or a URL that the user gave.
func peerAddress(s record.Snapshot, subject string) netip.AddrPort {
	text := subject
	if s.Connect != nil {
		for _, target := range s.Connect.Targets {
			if target.Target == subject {
				text = cmp.Or(target.Address, text)
			}
		}
	}
	if s.HTTP != nil {
		for _, endpoint := range s.HTTP.Endpoints {
			if endpoint.Name == subject && len(endpoint.Attempts) > 0 {
				text = cmp.Or(endpoint.Attempts[0].Address, text)
			}
		}
	}
	address, _ := netip.ParseAddrPort(text)
	return address
}

func hasAddress(pod *manifest.Pod, address netip.Addr) bool {
	return pod.Status.PodIP == address.String() || slices.Contains(pod.Status.PodIPs, manifest.PodIP{IP: address.String()})
}

// service is what leads from an address to pods, and back.
type service struct {
	Metadata ownerName
	Spec     struct {
		ClusterIPs []string
		Selector   map[string]string
	}
}

func (s service) selects(pod *manifest.Pod) bool {
	for key, value := range s.Spec.Selector {
		if has, found := pod.Metadata.Labels[key]; !found || has != value {
			return false
		}
	}
	return len(s.Spec.Selector) > 0
}

type foundOwner struct {
	once  sync.Once
	owner record.PeerOwner
	found bool
}

// ownerOf looks an address up once for all replicas, which call the same peers.
func (r *Runner) ownerOf(ctx context.Context, namespace string, address netip.Addr) (record.PeerOwner, bool) {
	stored, _ := r.owners.LoadOrStore(address, new(foundOwner))
	known := stored.(*foundOwner)
	known.once.Do(func() { known.owner, known.found = findOwner(ctx, r.Client.In(namespace), address) })
	return known.owner, known.found
}

// findOwner looks in the pod's own namespace first, which may be the only one that the user can read.
func findOwner(ctx context.Context, client kubectl.Client, address netip.Addr) (record.PeerOwner, bool) {
	for _, where := range [][]string{nil, {"--all-namespaces"}} {
		for _, s := range services(ctx, client, where...) {
			if slices.Contains(s.Spec.ClusterIPs, address.String()) {
				return serviceOwner(ctx, client, s), true
			}
		}
		pods, _ := list(ctx, client, append([]string{"pods", "--field-selector=status.phase=Running,status.podIP=" + address.String()},
			where...)...)
		for _, target := range pods {
			// A node's address is that of all its host-network pods.
			if target.Pod != nil && hasAddress(target.Pod, address) && !target.Pod.Spec.HostNetwork {
				return podOwner(ctx, client, target), true
			}
		}
	}
	return record.PeerOwner{}, false
}

// services is empty if they cannot be listed.
func services(ctx context.Context, client kubectl.Client, where ...string) []service {
	out, _ := client.Output(ctx, kubectl.ListArgs(append([]string{"services"}, where...)...)...)
	var list struct{ Items []service }
	if json.Unmarshal([]byte(out), &list) != nil {
		return nil
	}
	return list.Items
}

func serviceOwner(ctx context.Context, client kubectl.Client, s service) record.PeerOwner {
	owner := record.PeerOwner{Namespace: quote(s.Metadata.Namespace), Service: quote(s.Metadata.Name)}
	pods, _ := PodsBehind(ctx, client, owner) // the Service's name is worth having without them
	owner.PodCount = len(pods)
	for _, pod := range pods[:min(len(pods), maxNamedPods)] {
		owner.Pods = append(owner.Pods, quote(pod.Name()))
	}
	return owner
}

func podOwner(ctx context.Context, client kubectl.Client, pod Target) record.PeerOwner {
	owner := record.PeerOwner{Namespace: quote(pod.Namespace()), Direct: true, Pods: []string{quote(pod.Name())}, PodCount: 1}
	candidates := services(ctx, client.In(pod.Namespace()))
	if at := slices.IndexFunc(candidates, func(s service) bool { return s.selects(pod.Pod) }); at >= 0 {
		owner.Service = quote(candidates[at].Metadata.Name)
	}
	return owner
}

// PodsBehind gives a peer's running pods.
func PodsBehind(ctx context.Context, client kubectl.Client, owner record.PeerOwner) ([]Target, error) {
	name := "service/" + owner.Service
	if owner.Direct {
		name = "pod/" + owner.Pods[0]
	}
	pods, _, err := Find(ctx, client.In(owner.Namespace), name, func(string) {})
	return slices.DeleteFunc(pods, func(t Target) bool { return !t.Runs() }), err
}
