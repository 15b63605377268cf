package execprobes

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"podtriage/checks/internal/advice"
)

// ProbeHandler is a probe that starts no process.
type ProbeHandler struct {
	Kind    string // httpGet, tcpSocket or grpc
	Port    int
	Path    string // of httpGet
	HTTPS   bool
	Service string // of grpc
	// Caveat says what the move changes, in whole sentences.
	Caveat string
}

const (
	podIPCaveat = "The kubelet calls the pod's IP, so the app must not listen on loopback alone."
	// TCPCaveat says what is lost with a move to tcpSocket.
	TCPCaveat = "tcpSocket proves only that the port is open. " + podIPCaveat
)

// HandlerFor finds the network probe nearest to a masked command line. port is one that the
// container declares, or 0.
func HandlerFor(command string, port int) (ProbeHandler, bool) {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(` '"();|`, r) })
	for i, word := range words {
		if handler := handlerForTool(path.Base(word), words[i+1:], port); handler.Port != 0 {
			return handler, true
		}
	}
	return ProbeHandler{Kind: "tcpSocket", Port: port, Caveat: TCPCaveat}, port != 0
}

func handlerForTool(tool string, args []string, declaredPort int) ProbeHandler {
	tcp := func(usual int, flags ...string) ProbeHandler {
		port := usual
		if value := FlagValue(args, flags...); value != "" {
			port = cmp.Or(portNumber(value), declaredPort, usual) // a variable, if not a number
		}
		return ProbeHandler{Kind: "tcpSocket", Port: port, Caveat: TCPCaveat}
	}
	switch tool {
	case "curl", "wget":
		return httpHandler(args, declaredPort)
	case "grpc_health_probe", "grpc-health-probe":
		if slices.Contains(args, "-tls") || slices.Contains(args, "--tls") {
			return ProbeHandler{} // the kubelet's grpc probe has no TLS
		}
		address := FlagValue(args, "-addr", "--addr")
		return ProbeHandler{
			Kind: "grpc", Port: cmp.Or(portNumber(address[strings.LastIndexByte(address, ':')+1:]), declaredPort),
			Service: FlagValue(args, "-service", "--service"), Caveat: podIPCaveat,
		}
	case "redis-cli", "valkey-cli":
		return tcp(6379, "-p")
	case "pg_isready", "psql":
		return tcp(5432, "-p", "--port")
	case "mongo", "mongosh":
		return tcp(27017, "--port")
	case "rabbitmqctl", "rabbitmq-diagnostics":
		return tcp(5672)
	case "mysql", "mysqladmin", "mariadb", "mariadb-admin":
		handler := tcp(3306, "-P", "--port")
		handler.Caveat += " MySQL counts each such connect as an error: raise max_connect_errors, or it bans the node."
		return handler
	case "nc":
		if host := slices.IndexFunc(args, IsOwnHost); host >= 0 && host+1 < len(args) {
			return ProbeHandler{Kind: "tcpSocket", Port: portNumber(args[host+1]), Caveat: podIPCaveat}
		}
	}
	return ProbeHandler{}
}

func httpHandler(args []string, declaredPort int) ProbeHandler {
	for _, arg := range args {
		scheme, rest, found := strings.Cut(arg, "://")
		if !found {
			scheme, rest = "http", arg
		}
		authority, target, _ := strings.Cut(rest, "/")
		address := url.URL{Host: authority[strings.LastIndexByte(authority, '@')+1:]}
		host, _, variablePort := strings.Cut(address.Host, ":$")
		if !variablePort {
			host = address.Hostname()
		}
		if !IsOwnHost(host) {
			continue
		}
		handler := ProbeHandler{Kind: "httpGet", Path: "/" + target, HTTPS: scheme == "https", Port: 80}
		switch {
		case variablePort:
			handler.Port = declaredPort
		case address.Port() != "":
			handler.Port = portNumber(address.Port())
		case handler.HTTPS:
			handler.Port = 443
		}
		handler.Caveat = podIPCaveat + " Copy any header to httpHeaders. If it fails, podtriage http shows the response's body."
		return handler
	}
	return ProbeHandler{}
}

// IsOwnHost reports whether a host in a probe's command is the pod itself.
func IsOwnHost(host string) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "0.0.0.0", "::1", "$POD_IP", "${POD_IP}", "$HOSTNAME", "${HOSTNAME}"}, host)
}

// FlagValue finds "-p 80" or "-p=80".
func FlagValue(args []string, flags ...string) string {
	for i, arg := range args {
		switch flag, value, attached := strings.Cut(arg, "="); {
		case !slices.Contains(flags, flag):
		case attached:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

// portNumber is 0 if the text is no port.
func portNumber(text string) int {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

// Field gives the handler as a field of a probe.
func (h ProbeHandler) Field() advice.Field {
	fields := []advice.Field{advice.Int("port", h.Port)}
	if h.Path != "" {
		fields = append(fields, advice.String("path", h.Path))
	}
	if h.HTTPS {
		fields = append(fields, advice.Keyword("scheme", "HTTPS"))
	}
	if h.Service != "" {
		fields = append(fields, advice.String("service", h.Service))
	}
	return advice.Object(h.Kind, fields...)
}
