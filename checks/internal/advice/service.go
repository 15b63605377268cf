package advice

import (
	"fmt"
	"net/netip"
)

// ServiceAt looks up the Service that has an address, and prints it by a JSONPath template.
func ServiceAt(addr netip.Addr, template string) Command {
	path := fmt.Sprintf(`{range .items[?(@.spec.clusterIP=="%s")]}%s{end}`, addr.WithZone(""), template)
	return Kubectl("get", "services -A -o jsonpath=%s", Word(path))
}

// EndpointsOf lists the addresses and ports behind the Service that has an address.
func EndpointsOf(addr netip.Addr) Command {
	const selector = "-n {.metadata.namespace} -l kubernetes.io/service-name={.metadata.name}"
	return Kubectl("get", "endpointslices $(%s)", ServiceAt(addr, selector))
}
