package advice

import (
	"fmt"
	"net/netip"
)

// These are all the calls of kubectl that checks advise. lab_linux_test.go runs each against a real cluster.

// Events lists the events of this run's pod.
func Events() Command { return kubectl("events", "--for pod/%s", Pod) }

// FailedProbes shows the kubelet's events about the pod's failed probes.
func FailedProbes() Command { return kubectl("describe", "pod %s | grep Unhealthy", Pod) }

// PodSpec prints the pod's live spec.
func PodSpec() Command { return kubectl("get", "pod %s -o json", Pod) }

// ContainerPorts lists each container of the pod with its ports.
func ContainerPorts() Command {
	const line = `{.name} {.ports[*].containerPort}{"\n"}{end}`
	return kubectl("get", "pod %s -o jsonpath=%s", Pod, Word("{range .spec.containers[*]}"+line+"{range .spec.initContainers[*]}"+line))
}

// Logs prints a container's log.
func Logs(container string) Command { return kubectl("logs", "%s -c %s", Pod, Word(container)) }

// RecentLogs prints the last minutes of it.
func RecentLogs(container Part) Command {
	return kubectl("logs", "%s -c %s --since=5m", Pod, container)
}

// PreviousLogs prints the log of a container's run before its last restart.
func PreviousLogs(container string) Command {
	return kubectl("logs", "%s -c %s --previous", Pod, Word(container))
}

// IstioProbeLogs prints what Istio's proxy logged about probes.
func IstioProbeLogs() Command {
	return kubectl("logs", "%s -c istio-proxy --tail=200 | grep -i -e probe -e health", Pod)
}

// ContainerUsage shows each container's CPU and memory, from the metrics server.
func ContainerUsage() Command { return kubectl("top", "pod %s --containers", Pod) }

// KubeletMetrics prints the kubelet's figures for the pod's throttling and memory.
func KubeletMetrics() Command {
	const ofPod = `grep -E '^container_(cpu_cfs|memory_working|oom)' | grep -F 'namespace="'%s'",pod="'%s'"'`
	return kubectl("get", "--raw /api/v1/nodes/%s/proxy/metrics/cadvisor | "+ofPod, Node, Namespace, PodName)
}

// Resize changes the resources of the running pod.
func Resize(patch Field) Command {
	return kubectl("patch", "pod %s --subresource=resize -p %s", Pod, Word(patch.JSON()))
}

// Exec runs a shell line in the app's container. Any part of it after a pipe runs on the user's machine.
func Exec(line string) Command {
	return kubectl("exec", "%s -c %s -- %s", Pod, AppContainer, verbatim(line))
}

// ExecInShell is Exec for a line that needs the container's shell.
func ExecInShell(line string) Command {
	return kubectl("exec", "%s -c %s -- sh -c %s", Pod, AppContainer, Word(line))
}

// PodOfContainer finds the pod that has a container of this ID.
func PodOfContainer(id string) Command {
	const columns = ":.metadata.namespace,:.metadata.name,:.status.containerStatuses[*].containerID"
	return kubectl("get", "pods -A -o custom-columns=%s | grep %s", Word(columns), Word(id))
}

// NetworkPolicies lists those of the whole cluster.
func NetworkPolicies() Command { return kubectl("get", "networkpolicies -A") }

// DNSPods lists the pods of the usual cluster DNS.
func DNSPods() Command {
	return kubectl("get", "pods -A -l %s", Word("k8s-app in (kube-dns,node-local-dns)"))
}

// DNSLogs prints their logs.
func DNSLogs() Command {
	return kubectl("logs", "-n kube-system -l k8s-app=kube-dns --prefix --tail=50")
}

// DescribeService shows where a Service leads.
func DescribeService(name, namespace string) Command {
	return kubectl("describe", "service %s -n %s", Word(name), Word(namespace))
}

// LogsOf prints the log of a pod behind the Service that has an address.
func LogsOf(addr netip.Addr) Command {
	return kubectl("logs", "$(%s) --tail=50", ServiceAt(addr, "-n {.metadata.namespace} service/{.metadata.name}"))
}

// ServiceAt looks up the Service that has an address, and prints it by a JSONPath template.
func ServiceAt(addr netip.Addr, template string) Command {
	path := fmt.Sprintf(`{range .items[?(@.spec.clusterIP=="%s")]}%s{end}`, addr.WithZone(""), template)
	return kubectl("get", "services -A -o jsonpath=%s", Word(path))
}

// EndpointsOf lists the addresses and ports behind the Service that has an address.
func EndpointsOf(addr netip.Addr) Command {
	const selector = "-n {.metadata.namespace} -l kubernetes.io/service-name={.metadata.name}"
	return kubectl("get", "endpointslices $(%s)", ServiceAt(addr, selector))
}
