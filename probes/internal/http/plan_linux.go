package http

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/internal/traffic"
	"podtriage/probes/internal/http/httpcheck"
	"podtriage/probes/internal/run"
	"podtriage/probes/internal/shared/netscope"
	"podtriage/probes/internal/shared/place"
	"podtriage/probes/record"
)

const (
	// urlTimeout is how soon a URL should answer, unless the user says otherwise.
	urlTimeout = time.Second
	// urlUserAgent is not the kubelet's, since servers and proxies often treat probes specially.
	urlUserAgent = "podtriage"
	// maxReplayed is three kubelet probes for each of 32 containers.
	maxReplayed = 96
	// maxTextBytes bounds a URL or an error in the report.
	maxTextBytes = 300
)

// replay is one endpoint: what to send, and what came of it.
type replay struct {
	record.HTTPEndpoint
	url     *url.URL // nil if nothing is to be sent
	header  http.Header
	secrets safetext.Secrets      // the app's and the request's
	roots   func() *x509.CertPool // the app's trust store
	timeout time.Duration
	quota   quota
	sent    int
	lastAt  time.Time // when the last request began
}

func planURLs(targets []traffic.Target, timeout time.Duration) []*replay {
	var plan []*replay
	for _, t := range targets {
		if t.URL != nil {
			p := &replay{url: t.URL, timeout: cmp.Or(timeout, urlTimeout), header: http.Header{"User-Agent": {urlUserAgent}}}
			p.HTTPEndpoint = record.HTTPEndpoint{
				Name: t.Label, URL: t.Label, TimeoutMS: run.Millis(p.timeout), TimeoutAssumed: timeout == 0,
			}
			plan = append(plan, p)
		}
	}
	return plan
}

func planKubeletProbes(in *run.Inputs) []*replay {
	if in.Pod == nil {
		return nil
	}
	addresses, whyNot := podAddresses(in)
	var plan []*replay
	for _, container := range in.Pod.Spec.LongRunning() {
		for _, probe := range container.Probes() {
			name := safeText(container.Name) + "/" + string(probe.Kind)
			taken := slices.ContainsFunc(plan, func(p *replay) bool { return p.Name == name })
			if probe.HTTPGet == nil && probe.TCPSocket == nil && probe.GRPC == nil || taken || len(plan) == maxReplayed {
				continue
			}
			p := &replay{timeout: probe.Timeout(), HTTPEndpoint: record.HTTPEndpoint{
				Name: name, Container: safeText(container.Name), Kind: string(probe.Kind),
				PeriodS: probe.PeriodSeconds, FailureThreshold: probe.FailureThreshold, TimeoutMS: run.Millis(probe.Timeout()),
			}}
			status := in.Pod.StatusOf(container.Name)
			p.Started = probe.Kind == manifest.Startup && (status.Started || status.Ready)
			p.GraceS = int(in.Pod.GraceLeft(&container, probe.Probe, time.Now()).Seconds())
			host := p.buildRequest(&container, probe.Probe, addresses)
			if p.NotSent == "" {
				p.keepInPod(host, addresses, whyNot, in.Pod.Spec.HostNetwork)
			}
			plan = append(plan, p)
		}
	}
	return plan
}

// buildRequest sets the URL and headers as the kubelet would, and returns the probe's host field.
func (p *replay) buildRequest(container *manifest.Container, probe *manifest.Probe, addresses []netip.Addr) string {
	action := probe.HTTPGet
	other := &url.URL{Scheme: "tcp"}
	switch {
	case action != nil:
	case probe.GRPC != nil:
		action = &manifest.HTTPGetAction{Port: manifest.IntOrString{Number: probe.GRPC.Port}}
		other = &url.URL{Scheme: "grpc", Path: "/" + probe.GRPC.Service}
	default:
		action = &manifest.HTTPGetAction{Host: probe.TCPSocket.Host, Port: probe.TCPSocket.Port}
	}
	port, ok := container.Port(action.Port)
	if !ok {
		p.refuse(record.NotSentInvalid, fmt.Sprintf("the container has no port %q", action.Port.String()))
		return ""
	}
	host := cmp.Or(action.Host, "POD_IP")
	if action.Host == "" && len(addresses) > 0 {
		host = addresses[0].String()
	}
	other.Host = net.JoinHostPort(host, strconv.Itoa(port))
	p.url = other
	if probe.HTTPGet != nil {
		var err error
		p.url, err = httpcheck.ProbeURL(action.Scheme, host, port, action.Path)
		if err != nil {
			p.refuse(record.NotSentInvalid, err.Error())
			return ""
		}
	}
	p.URL = safeText(safetext.MaskURL(p.url.String()))
	p.header = http.Header{}
	for _, header := range action.HTTPHeaders {
		p.header.Add(header.Name, header.Value)
	}
	return action.Host
}

// keepInPod refuses a probe that leads outside this pod. The kubelet reaches a probe's host with the node's routes,
// resolver and loopback, so from here the same host could be another machine.
func (p *replay) keepInPod(host string, addresses []netip.Addr, whyNot string, hostNetwork bool) {
	addr, _ := netip.ParseAddr(host)
	loopback := addr.IsLoopback() || addr.IsUnspecified() || strings.EqualFold(host, "localhost")
	switch {
	case loopback && !hostNetwork:
		p.refuse(record.NotSentNodeLoopback, host)
	case whyNot != "":
		p.refuse(record.NotSentOtherPod, whyNot)
	case host != "" && !loopback && !slices.Contains(addresses, addr):
		p.refuse(record.NotSentOtherHost, host)
	}
}

func (p *replay) refuse(reason record.NotSent, detail string) {
	p.url = nil
	p.Done = true
	p.NotSent = reason
	p.NotSentDetail = safeText(detail)
}

// podAddresses gives the addresses of the pod in the pod file, starting with the one that the kubelet probes. If that
// is not the pod that we run in, whyNot says so.
func podAddresses(in *run.Inputs) (addresses []netip.Addr, whyNot string) {
	pod := in.Pod
	for _, ip := range append([]manifest.PodIP{{IP: pod.Status.PodIP}}, pod.Status.PodIPs...) {
		if addr, err := netip.ParseAddr(ip.IP); err == nil {
			addresses = append(addresses, addr)
		}
	}
	// Compare UIDs first: addresses are reused, and host-network pods share one.
	if same, known := place.HasOurUID(pod); known && !same {
		return addresses, "the file's pod has another UID than this one"
	}
	if len(addresses) > 0 {
		if !netscope.IsLocal(addresses[0]) {
			return addresses, fmt.Sprintf("its address, %s, is not this host's", addresses[0])
		}
		return addresses, ""
	}
	// A manifest has no address. It counts as this pod's if it has the pod's name, or that of its workload.
	name := cmp.Or(pod.Metadata.Name, strings.TrimSuffix(pod.Metadata.GenerateName, "-"))
	elsewhere := pod.Metadata.Namespace != "" && in.Place.Namespace != "" && pod.Metadata.Namespace != in.Place.Namespace
	if !in.Place.InPod || in.Place.HostNetwork || elsewhere || !isNamedAfter(in.Place.Pod, name) {
		return nil, "the file has no pod address, and not this pod's name"
	}
	addresses = interfaceAddresses()
	if len(addresses) == 0 {
		return nil, "the file has no pod address, and this pod's could not be found"
	}
	return addresses, ""
}

// isNamedAfter reports whether a controller could have made the pod's name from name. Controllers add numbers, and
// random parts with no vowels: web-7d9c5b-x2k4p is web's, and web-admin-x2k4p is not.
func isNamedAfter(pod, name string) bool {
	added, ok := strings.CutPrefix(pod+"-", name+"-")
	return ok && name != "" && strings.Count(added, "-") <= 2 && !strings.ContainsAny(added, "aeiouy")
}

// interfaceAddresses lists this pod's addresses. IPv4 comes first, as in most dual-stack clusters.
func interfaceAddresses() []netip.Addr {
	var addresses []netip.Addr
	all, _ := net.InterfaceAddrs() // the caller reports an empty list
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addresses = append(addresses, prefix.Addr())
		}
	}
	slices.SortStableFunc(addresses, func(a, b netip.Addr) int { return cmp.Compare(a.BitLen(), b.BitLen()) })
	return addresses
}

func safeText(text string) string {
	return safetext.Clip(safetext.Escape(safetext.MaskText(text)), maxTextBytes)
}
