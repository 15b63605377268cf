package execprobe

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/internal/traffic"
)

// A wrong probe gets a healthy app restarted, or a dead one left alone. So a handler is offered only
// for a command whose every word is understood. It is never tcpSocket, which proves less than a
// client's ping does, and under Linkerd always passes.

// ProbeHandler is a probe that starts no process.
type ProbeHandler struct {
	Kind    string // httpGet or grpc
	Port    int
	Path    string // of httpGet
	Host    string // the Host header of httpGet, which the kubelet would otherwise set to the pod's IP
	HTTPS   bool
	Service string // of grpc
}

// What a patch changes, in whole sentences.
const (
	HandlerCaveat = "The new probe makes the command's request, but to the pod's IP, where the container declares that port. " +
		"The kubelet also follows a relative redirect."
	PeriodCaveat = "A longer period notices a failure, and a recovery, later."
)

var (
	// shellWord is quoted as a whole, or has nothing that a shell would act on.
	shellWord = regexp.MustCompile(`^(?:'([^']*)'|"([^"]*)"|([\w./:=@%+,?-]+))(?: +|$)`)
	// idleEnding changes a script's output or its exit code, and not whether it passes.
	idleEnding = regexp.MustCompile(`( +[12]?> ?/dev/null| +2>&1)*( *\|\| *exit 1)? *$`)

	// The options that change neither the request nor the verdict, and those that the tool must have.
	curlOptions = regexp.MustCompile(`^( (-[fsSk]+|--fail|--silent|--show-error|--insecure|(-o|--output) /dev/null))*$`)
	curlFails   = regexp.MustCompile(` (-[sSk]*f|--fail)`)
	curlTrusts  = regexp.MustCompile(` (-[fsS]*k|--insecure)`)
	wgetOptions = regexp.MustCompile(`^( (-q|--quiet|-nv|--no-check-certificate|-q?O ?(-|/dev/null)))*$`)
)

// HandlerFor finds the network probe that is equal to a masked command line. port is the one that
// the container declares: on any other, the app may listen on loopback alone.
func HandlerFor(command string, port int) (ProbeHandler, bool) {
	// What is masked, cut off or left to a variable is not known.
	if strings.ContainsAny(command, "*$`\\") || strings.Contains(command, "...") {
		return ProbeHandler{}, false
	}
	words := splitWords(command)
	if len(words) == 3 && slices.Contains([]string{"sh", "bash", "ash", "dash"}, path.Base(words[0])) && words[1] == "-c" {
		script := idleEnding.ReplaceAllString(strings.TrimPrefix(words[2], "exec "), "")
		words = splitWords(script)
	}
	if len(words) == 0 {
		return ProbeHandler{}, false
	}
	var handler ProbeHandler
	switch tool := path.Base(words[0]); tool {
	case "curl", "wget":
		handler = httpHandler(tool, words[1:])
	case "grpc_health_probe", "grpc-health-probe":
		handler = grpcHandler(words[1:])
	}
	if handler.Port == 0 || handler.Port != port {
		return ProbeHandler{}, false
	}
	return handler, true
}

// splitWords gives nothing for a line that is more than one plain command.
func splitWords(line string) []string {
	var words []string
	for line != "" {
		match := shellWord.FindStringSubmatch(line)
		if match == nil {
			return nil
		}
		words = append(words, match[1]+match[2]+match[3])
		line = line[len(match[0]):]
	}
	return words
}

func httpHandler(tool string, args []string) ProbeHandler {
	at := slices.IndexFunc(args, func(arg string) bool { return ownURL(arg) != nil })
	if at < 0 {
		return ProbeHandler{}
	}
	target := ownURL(args[at])
	https := target.Scheme == "https"
	var options string
	for _, option := range slices.Concat(args[:at], args[at+1:]) {
		options += " " + option
	}
	// The kubelet fails from status 400, as curl does only with -f, and it checks no certificate.
	equal := curlOptions.MatchString(options) && curlFails.MatchString(options) && (!https || curlTrusts.MatchString(options))
	if tool == "wget" {
		equal = wgetOptions.MatchString(options) && (!https || strings.Contains(options, "--no-check-certificate"))
	}
	if !equal {
		return ProbeHandler{}
	}
	usualPort := "80"
	if https {
		usualPort = "443"
	}
	return ProbeHandler{
		Kind: "httpGet", Port: portNumber(cmp.Or(target.Port(), usualPort)), Path: target.RequestURI(), Host: target.Host, HTTPS: https,
	}
}

// ownURL is nil for all but a plain URL of the pod itself.
func ownURL(arg string) *url.URL {
	if !strings.Contains(arg, "://") {
		arg = "http://" + arg
	}
	target, err := url.Parse(arg)
	if err != nil || target.User != nil || !isOwnHost(target.Hostname()) || target.Scheme != "http" && target.Scheme != "https" {
		return nil
	}
	if strings.ContainsAny(arg, "{}[] ") { // curl makes several URLs of these
		return nil
	}
	return target
}

func grpcHandler(args []string) ProbeHandler {
	handler := ProbeHandler{Kind: "grpc"}
	for len(args) > 0 {
		flag, value, attached := strings.Cut(args[0], "=")
		args = args[1:]
		if !attached && len(args) > 0 {
			value = args[0]
			args = args[1:]
		}
		switch flag {
		case "-addr", "--addr":
			host, port, err := net.SplitHostPort(value)
			if err != nil || host != "" && !isOwnHost(host) {
				return ProbeHandler{}
			}
			handler.Port = portNumber(port)
		case "-service", "--service":
			handler.Service = value
		case "-connect-timeout", "--connect-timeout", "-rpc-timeout", "--rpc-timeout":
		default:
			return ProbeHandler{}
		}
	}
	return handler
}

func isOwnHost(host string) bool {
	return host == "localhost" || host == "127.0.0.1" || host == "0.0.0.0"
}

// portNumber parses a port, and gives 0 if the text is not one.
func portNumber(text string) int {
	port, _ := traffic.ParsePort(text)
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
	if h.Host != "" {
		fields = append(fields, advice.List("httpHeaders", advice.Entry(advice.Keyword("name", "Host"), advice.String("value", h.Host))))
	}
	if h.Service != "" {
		fields = append(fields, advice.String("service", h.Service))
	}
	return advice.Object(h.Kind, fields...)
}
