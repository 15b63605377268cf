// Package sidecars knows by name the containers and programs that run beside an app.
package sidecars

import (
	"slices"
	"strings"
)

// names are what injectors and charts put into a pod.
var names = []string{
	"istio-proxy", "linkerd-proxy", "envoy", "consul-dataplane", "daprd", "cloud-sql-proxy", "cloudsql-proxy",
	"vault-agent", "fluent-bit", "filebeat", "oauth2-proxy", "kube-rbac-proxy", "config-reloader",
}

// Known reports whether the name is surely a sidecar's, so that it is not the app even if the pod lists it first.
func Known(name string) bool {
	return slices.Contains(names, name) || strings.HasSuffix(name, "-sidecar") || strings.HasSuffix(name, "-exporter")
}

// Likely is a looser Known: it also takes endings that an app's name may have, as in "api-proxy". It is for ranking
// processes when there is no pod spec.
func Likely(name string) bool {
	lastWord := name[strings.LastIndexAny(name, "-_")+1:]
	return Known(name) || slices.Contains([]string{"sidecar", "proxy", "agent", "exporter", "reloader"}, lastWord)
}
