// Package httpcheck makes requests as the kubelet's probes do, and times each phase.
package httpcheck

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"podtriage/probes/internal/shared/panics"
)

const (
	// MaxBodyBytes is as much of a body as the kubelet reads.
	MaxBodyBytes = 10 << 10
	// maxRedirects is the redirect at which the kubelet gives up.
	maxRedirects = 10
	// maxHeaderBytes is a tenth of the kubelet's limit: we run inside the pod's memory limit.
	maxHeaderBytes = 1 << 20
	// userAgent carries the kubelet's release, which a pod cannot learn. Servers match the prefix.
	userAgent = "kube-probe/1.34"
)

// Phase is a step of a request.
type Phase string

// The phases, in order.
const (
	PhaseDNS       Phase = "dns"
	PhaseConnect   Phase = "connect"
	PhaseTLS       Phase = "tls"
	PhaseFirstByte Phase = "first-byte"
	PhaseHeaders   Phase = "headers"
	PhaseBody      Phase = "body"
)

// Request is what to ask for. The scheme "tcp" connects and closes, as a tcpSocket probe does.
// The scheme "grpc" asks for the health of the service that the path names.
type Request struct {
	URL    *url.URL
	Header http.Header
	Wait   time.Duration // for everything, redirects and body included
	// Resolve looks up a host that is not an address.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	// Dialing, if set, is called with each address before anything is sent to it.
	Dialing func(netip.AddrPort)

	maxSegment int // TCP_MAXSEG, or 0
}

// Response is what came of a Request. The phase times are those of the first exchange; Headers and
// Total include redirects.
type Response struct {
	StatusCode int // 0 if no final response came
	Redirects  int
	Location   string // where a redirect that was not followed points
	Body       []byte
	BodyCut    bool // the kubelet would have stopped reading
	Address    netip.AddrPort
	Health     string // a gRPC server's answer
	// Chain is the certificates that the server sent in the first handshake, its own first. They are not verified.
	Chain []*x509.Certificate

	Err      error
	FailedIn Phase
	TimedOut bool

	DNS, Connect, TLS, FirstByte time.Duration
	Headers, Total               time.Duration

	flow flow
}

// ProbeURL builds the URL of an httpGet action. The path may hold a query, and nothing in it can
// change the host.
func ProbeURL(scheme, host string, port int, path string) (*url.URL, error) {
	u, err := url.Parse(path)
	if err != nil {
		u = &url.URL{Path: path}
	}
	u.Scheme = strings.ToLower(scheme)
	if scheme == "" {
		u.Scheme = "http"
	}
	if u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the scheme %q is neither HTTP nor HTTPS", scheme)
	}
	u.Host = net.JoinHostPort(host, strconv.Itoa(port))
	sent, err := url.Parse(u.String())
	if err != nil || sent.Host != u.Host {
		return nil, errors.New("the host and path make no valid URL")
	}
	return sent, nil
}

// Do makes one request on a new connection, and leaves no socket open.
func Do(ctx context.Context, req Request) Response {
	ctx, cancel := context.WithTimeout(ctx, req.Wait)
	defer cancel()
	x := &exchange{req: req, began: time.Now(), phase: PhaseConnect}
	var res Response
	switch req.URL.Scheme {
	case "tcp":
		_, res.Err = x.dial(ctx, req.URL.Host)
	case "grpc":
		res.Health, res.Err = x.checkHealth(ctx)
	default:
		res.Err = x.get(ctx, &res)
	}
	res.Total = time.Since(x.began)
	x.finish(&res)
	if wrapped, ok := errors.AsType[*url.Error](res.Err); ok {
		res.Err = wrapped.Err // the wrapper repeats the URL, secrets included
	}
	res.TimedOut = res.Err != nil && res.Total >= req.Wait-time.Millisecond
	return res
}

func (x *exchange) get(ctx context.Context, res *Response) error {
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, x.trace()), http.MethodGet, x.req.URL.String(), nil)
	if err != nil {
		return err
	}
	request.Header = kubeletHeader(x.req.Header)
	request.Host = request.Header.Get("Host")
	client := http.Client{
		Transport: x.transport(ctx),
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if next.URL.Hostname() != earlier[0].URL.Hostname() {
				res.Location = next.URL.String()
				return http.ErrUseLastResponse
			}
			res.Redirects = len(earlier)
			if res.Redirects >= maxRedirects {
				return fmt.Errorf("stopped after %d redirects", maxRedirects)
			}
			return nil
		},
	}
	answer, err := client.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	// After a 101 the body is the bare connection, which the transport no longer ends with ctx.
	defer context.AfterFunc(ctx, func() { _ = answer.Body.Close() })()
	res.StatusCode, res.Headers = answer.StatusCode, time.Since(x.began)
	x.enter(PhaseBody, nil)
	res.Body, err = io.ReadAll(io.LimitReader(answer.Body, MaxBodyBytes))
	res.BodyCut = len(res.Body) == MaxBodyBytes
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (x *exchange) transport(ctx context.Context) *http.Transport {
	return &http.Transport{
		// The transport's own context outlives the request's.
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			defer panics.Recover(ctx) // the transport dials in a goroutine of its own
			return x.dial(ctx, address)
		},
		// The kubelet verifies nothing, and our image has no trust store.
		TLSClientConfig:        &tls.Config{InsecureSkipVerify: true, VerifyConnection: x.noteCertificate},
		ForceAttemptHTTP2:      true,
		DisableKeepAlives:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaderBytes,
		HTTP2:                  &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10},
	}
}

// kubeletHeader adds the kubelet's defaults. An empty value removes one.
func kubeletHeader(given http.Header) http.Header {
	header := http.Header{"User-Agent": {userAgent}, "Accept": {"*/*"}}
	for name, values := range given {
		header[name] = values
	}
	if header.Get("Accept") == "" {
		header.Del("Accept")
	}
	return header
}
