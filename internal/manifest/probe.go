package manifest

import (
	"cmp"
	"time"
)

// The API server's defaults.
const (
	defaultPeriodSeconds    = 10
	defaultTimeoutSeconds   = 1
	defaultFailureThreshold = 3
	defaultProtocol         = "TCP"
)

// ProbeKind says what the kubelet does with a probe's result.
type ProbeKind string

// The three kinds of probe. With "Probe" appended, each is the name of its field.
const (
	Liveness  ProbeKind = "liveness"
	Readiness ProbeKind = "readiness"
	Startup   ProbeKind = "startup"
)

// Probe is a health check, with the API's defaults applied. One handler is set.
type Probe struct {
	Exec                *ExecAction      `json:"exec,omitempty"`
	HTTPGet             *HTTPGetAction   `json:"httpGet,omitempty"`
	TCPSocket           *TCPSocketAction `json:"tcpSocket,omitempty"`
	GRPC                *GRPCAction      `json:"grpc,omitempty"`
	InitialDelaySeconds int              `json:"initialDelaySeconds,omitempty"`
	PeriodSeconds       int              `json:"periodSeconds,omitempty"`
	TimeoutSeconds      int              `json:"timeoutSeconds,omitempty"`
	SuccessThreshold    int              `json:"successThreshold,omitempty"`
	FailureThreshold    int              `json:"failureThreshold,omitempty"`
}

// Period is the time between two runs.
func (p *Probe) Period() time.Duration { return time.Duration(p.PeriodSeconds) * time.Second }

// Timeout is how long the kubelet waits for one run.
func (p *Probe) Timeout() time.Duration { return time.Duration(p.TimeoutSeconds) * time.Second }

// AllowanceSeconds is how long after the container's start the probe may keep failing.
func (p *Probe) AllowanceSeconds() int {
	return p.InitialDelaySeconds + p.PeriodSeconds*p.FailureThreshold
}

// ExecAction runs a command in the container.
type ExecAction struct {
	Command []string `json:"command"`
}

// HTTPGetAction makes a request to the pod.
type HTTPGetAction struct {
	Scheme      string       `json:"scheme,omitempty"`
	Host        string       `json:"host,omitempty"`
	Port        IntOrString  `json:"port"`
	Path        string       `json:"path,omitempty"`
	HTTPHeaders []HTTPHeader `json:"httpHeaders,omitempty"`
}

// HTTPHeader is a header that a probe sends.
type HTTPHeader struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// TCPSocketAction connects to a port.
type TCPSocketAction struct {
	Host string      `json:"host,omitempty"`
	Port IntOrString `json:"port"`
}

// GRPCAction calls the standard gRPC health service.
type GRPCAction struct {
	Port    int    `json:"port"`
	Service string `json:"service,omitempty"`
}

// NamedProbe is a probe with its kind.
type NamedProbe struct {
	Kind ProbeKind
	*Probe
}

// Probes returns those that the container has: liveness, readiness, then startup.
func (c *Container) Probes() []NamedProbe {
	var set []NamedProbe
	for _, p := range []NamedProbe{{Liveness, c.LivenessProbe}, {Readiness, c.ReadinessProbe}, {Startup, c.StartupProbe}} {
		if p.Probe != nil {
			set = append(set, p)
		}
	}
	return set
}

func (p *Probe) setDefaults() {
	p.PeriodSeconds = cmp.Or(p.PeriodSeconds, defaultPeriodSeconds)
	p.TimeoutSeconds = cmp.Or(p.TimeoutSeconds, defaultTimeoutSeconds)
	p.SuccessThreshold = cmp.Or(p.SuccessThreshold, 1)
	p.FailureThreshold = cmp.Or(p.FailureThreshold, defaultFailureThreshold)
	if get := p.HTTPGet; get != nil {
		get.Scheme = cmp.Or(get.Scheme, "HTTP")
		get.Path = cmp.Or(get.Path, "/")
	}
}
