// Package id names the checks, so that one can refer to another without importing it.
package id

// The checks. docs/checks.md describes each.
const (
	RunIncomplete = "run.incomplete"
	RunMemory     = "run.memory"

	ExecShell  = "exec.shell"
	ExecExecve = "exec.execve"

	EnvServiceLinks = "env.service-links"
	EnvVariables    = "env.variables"
	EnvSizeLimit    = "env.size-limit"
	EnvCollision    = "env.collision"
	EnvDrift        = "env.drift"

	ConnectSYNLoss     = "connect.syn-loss"
	ConnectFailures    = "connect.failures"
	ConnectStall       = "connect.stall"
	ConnectIntercepted = "connect.intercepted"

	ProbesExec    = "probes.exec"
	ProbesTimeout = "probes.timeout"

	DNSAnswer     = "dns.answer"
	DNSLoss       = "dns.loss"
	DNSSearchPath = "dns.search-path"

	HTTPProbe       = "http.probe"
	HTTPPhases      = "http.phases"
	HTTPMTU         = "http.mtu"
	HTTPCertificate = "http.certificate"

	AppState         = "app.state"
	AppContainers    = "app.containers"
	AppDependency    = "app.dependency"
	AppConnections   = "app.connections"
	AppThreads       = "app.threads"
	AppDatabase      = "app.database"
	AppDNS           = "app.dns"
	AppErrors        = "app.errors"
	AppOwnCPU        = "app.own-cpu"
	AppSleep         = "app.sleep"
	AppNagle         = "app.nagle"
	AppSlowClients   = "app.slow-clients"
	AppRefused       = "app.refused"
	AppRequests      = "app.requests"
	AppCPUThrottling = "app.cpu-throttling"
	AppMemory        = "app.memory"
	AppListenQueue   = "app.listen-queue"
	AppSYNLoss       = "app.syn-loss"
	AppPorts         = "app.ports"
	AppZombies       = "app.zombies"
	AppFileLimit     = "app.file-limit"
	AppPeers         = "app.peers"
	AppGC            = "app.gc"
	AppPaging        = "app.paging"
	AppCPUContention = "app.cpu-contention"
	AppDiskWait      = "app.disk-wait"
	AppDiskSpace     = "app.disk-space"
	AppProcessLimit  = "app.process-limit"

	NodeSNAT      = "node.snat"
	NodeConntrack = "node.conntrack"
	NodeExecLoad  = "node.exec-load"
	NodePods      = "node.pods"

	LintServiceLinks = "lint.service-links"
	LintCollision    = "lint.collision"
	LintExecProbes   = "lint.exec-probes"
	LintUnread       = "lint.unread"
)

// InOrder lists every ID. Among results of one status, a report keeps this order.
func InOrder() []string {
	return []string{
		RunMemory,
		RunIncomplete,
		ExecShell,
		ExecExecve,
		EnvServiceLinks,
		EnvVariables,
		EnvSizeLimit,
		EnvCollision,
		EnvDrift,
		ConnectSYNLoss,
		ConnectFailures,
		ConnectStall,
		ConnectIntercepted,
		ProbesExec,
		ProbesTimeout,
		DNSAnswer,
		DNSLoss,
		DNSSearchPath,
		HTTPProbe,
		HTTPPhases,
		HTTPMTU,
		HTTPCertificate,
		AppState,
		AppContainers,
		AppDependency,
		AppConnections,
		AppDatabase,
		AppThreads,
		AppDNS,
		AppRefused,
		AppRequests,
		AppCPUThrottling,
		AppMemory,
		AppListenQueue,
		AppSYNLoss,
		AppPorts,
		AppZombies,
		AppFileLimit,
		AppPeers,
		AppGC,
		AppPaging,
		AppCPUContention,
		AppDiskWait,
		AppDiskSpace,
		AppProcessLimit,
		AppOwnCPU,
		AppSleep,
		AppNagle,
		AppSlowClients,
		AppErrors,
		NodeSNAT,
		NodeConntrack,
		NodeExecLoad,
		NodePods,
		LintServiceLinks,
		LintCollision,
		LintExecProbes,
		LintUnread,
	}
}
