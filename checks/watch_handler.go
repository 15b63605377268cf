package checks

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// probeHandler is a probe that starts no process.
type probeHandler struct {
	kind    string // httpGet, tcpSocket or grpc
	port    int
	path    string // of httpGet
	https   bool
	service string // of grpc
	// caveat says what the move changes, in whole sentences.
	caveat string
}

const (
	podIPCaveat = "The kubelet calls the pod's IP, so the app must not listen on loopback alone."
	tcpCaveat   = "tcpSocket proves only that the port is open. " + podIPCaveat
)

// handlerFor finds the network probe nearest to a masked command line. port is one that the
// container declares, or 0.
func handlerFor(command string, port int) (probeHandler, bool) {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(` '"();|`, r) })
	for i, word := range words {
		if handler := handlerForTool(path.Base(word), words[i+1:], port); handler.port != 0 {
			return handler, true
		}
	}
	return probeHandler{kind: "tcpSocket", port: port, caveat: tcpCaveat}, port != 0
}

func handlerForTool(tool string, args []string, declaredPort int) probeHandler {
	tcp := func(usual int, flags ...string) probeHandler {
		port := usual
		if value := flagValue(args, flags...); value != "" {
			port = cmp.Or(portNumber(value), declaredPort, usual) // a variable, if not a number
		}
		return probeHandler{kind: "tcpSocket", port: port, caveat: tcpCaveat}
	}
	switch tool {
	case "curl", "wget":
		return httpHandler(args, declaredPort)
	case "grpc_health_probe", "grpc-health-probe":
		if slices.Contains(args, "-tls") || slices.Contains(args, "--tls") {
			return probeHandler{} // the kubelet's grpc probe has no TLS
		}
		address := flagValue(args, "-addr", "--addr")
		return probeHandler{
			kind: "grpc", port: cmp.Or(portNumber(address[strings.LastIndexByte(address, ':')+1:]), declaredPort),
			service: flagValue(args, "-service", "--service"), caveat: podIPCaveat,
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
		handler.caveat += " MySQL counts each such connect as an error: raise max_connect_errors, or it bans the node."
		return handler
	case "nc":
		if host := slices.IndexFunc(args, isOwnHost); host >= 0 && host+1 < len(args) {
			return probeHandler{kind: "tcpSocket", port: portNumber(args[host+1]), caveat: podIPCaveat}
		}
	}
	return probeHandler{}
}

func httpHandler(args []string, declaredPort int) probeHandler {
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
		if !isOwnHost(host) {
			continue
		}
		handler := probeHandler{kind: "httpGet", path: "/" + target, https: scheme == "https", port: 80}
		switch {
		case variablePort:
			handler.port = declaredPort
		case address.Port() != "":
			handler.port = portNumber(address.Port())
		case handler.https:
			handler.port = 443
		}
		handler.caveat = podIPCaveat + " Copy any header to httpHeaders. If it fails, podtriage http shows the response's body."
		return handler
	}
	return probeHandler{}
}

func isOwnHost(host string) bool {
	return slices.Contains([]string{"localhost", "127.0.0.1", "0.0.0.0", "::1", "$POD_IP", "${POD_IP}", "$HOSTNAME", "${HOSTNAME}"}, host)
}

// flagValue finds "-p 80" or "-p=80".
func flagValue(args []string, flags ...string) string {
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

// yaml gives the handler as one line of a probe.
func (h probeHandler) yaml() string {
	fields := fmt.Sprintf("port: %d", h.port)
	if h.path != "" {
		fields += fmt.Sprintf(", path: %q", h.path)
	}
	if h.https {
		fields += ", scheme: HTTPS"
	}
	if h.service != "" {
		fields += fmt.Sprintf(", service: %q", h.service)
	}
	return h.kind + ": {" + fields + "}"
}
