package requests

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// maxFineListeners keeps a pod with many ports from filling the report with ok results.
	maxFineListeners = 4
)

func judgeListeners(s *record.Snapshot, sockets *record.SocketVitals) []report.Result {
	var results []report.Result
	for _, queue := range sockets.Listeners {
		if result := judgeQueue(s, sockets, queue); result.Status != report.OK || len(results) < maxFineListeners {
			results = append(results, vitals.BriefSample(s, result))
		}
	}
	switch n := sockets.UnplacedOverflows; {
	case n > 0:
		results = append(results, report.Result{
			Subject: "app", Status: report.Warning, Confidence: report.Possible, Figures: report.Figures{"overflows": float64(n)},
			Summary:  fmt.Sprintf("An accept queue overflowed %s in %s", human.Plural(n, "time"), vitals.SampledFor(s)),
			Evidence: []string{"No listener that is still open accounts for it."},
			Fix:      advice.Step(s, "Watch again to catch the port", advice.Here.Run("app")),
		})
	case len(results) == 0:
		results = append(results, report.Result{Subject: "app", Status: report.Skipped, Summary: "The app listens on no TCP port"})
	}
	return results
}

func judgeQueue(s *record.Snapshot, sockets *record.SocketVitals, q record.ListenQueue) report.Result {
	result := report.Result{
		Subject: q.Address, Status: report.OK, Confidence: report.Likely,
		Summary: fmt.Sprintf("The accept queue did not overflow in %s (backlog %s)", vitals.SampledFor(s), human.Count(q.Backlog)),
		Figures: report.Figures{"overflows": float64(q.Overflows), "backlog": float64(q.Backlog), "peak_queued": float64(q.PeakQueued)},
	}
	backlogUnknown := sockets.Coarse && q.Overflows+q.OwnOverflows == 0
	if backlogUnknown {
		result.Summary = "The accept queue did not overflow in " + vitals.SampledFor(s)
		delete(result.Figures, "backlog")
	}
	mostlyFull := q.FullSamples >= 2 && 2*q.FullSamples > q.Samples
	switch {
	case q.Overflows > 0:
		result.Status = vitals.StallStatus(q.Overflows)
		result.Fix = backlogFix(q, sockets.MaxBacklog, mostlyFull)
		result.Summary = fmt.Sprintf("The accept queue of %s overflowed %s in %s (backlog %s)",
			q.Address, human.Plural(q.Overflows, "time"), vitals.SampledFor(s), human.Count(q.Backlog))
		result.Evidence = []string{"A client whose SYN is turned away waits 1 s or more, as if the network had lost it."}
	case q.OwnLoad && (q.OwnOverflows > 0 || mostlyFull):
		result.Status = report.Unknown
		result.Summary = "The accept queue was full, but podtriage's own connections may have filled it"
		result.Fix = advice.Step(s, "Watch with nothing sent", advice.Here.Run("app"))
	case mostlyFull:
		result.Status = report.Warning
		result.Fix = backlogFix(q, sockets.MaxBacklog, true)
		result.Summary = fmt.Sprintf("The accept queue of %s is full (backlog %s), so new clients must wait",
			q.Address, human.Count(q.Backlog))
	case q.OwnOverflows > 0:
		result.Status = report.Info
		result.Summary = fmt.Sprintf("The accept queue overflowed, but no more often than podtriage's own connects explain (backlog %s)",
			human.Count(q.Backlog))
	case backlogUnknown && sockets.UnplacedOverflows > 0:
		result.Status = report.Unknown
		result.Summary = "An accept queue overflowed, and without sock_diag it is not known whether it was this one"
		result.Fix = advice.Step(s, "Watch again to catch the port", advice.Here.Run("app"))
	case sockets.Overflows == nil:
		result.Status = report.Unknown
		result.Summary = "The kernel's count of overflows could not be read"
		result.Fix = advice.Step(s, "Look for ListenOverflows in", advice.Here.Tool("cat /proc/net/netstat"))
	}
	waiting := "up to " + human.Plural(q.PeakQueued, "connection") + " waiting."
	fill := fmt.Sprintf("It was full in %d of %s, with %s", q.FullSamples, human.Plural(q.Samples, "sample"), waiting)
	if sockets.Coarse {
		fill = "It had " + waiting
	}
	result.Evidence = append(result.Evidence, fill)
	if q.OwnOverflows > 0 {
		result.Evidence = append(result.Evidence, "Not counted: "+human.Plural(q.OwnOverflows, "overflow")+" that may be podtriage's own.")
	}
	if q.LifetimeDrops > 0 {
		result.Evidence = append(result.Evidence,
			"Since it began to listen it has dropped "+human.Plural(q.LifetimeDrops, "packet")+", for any reason.")
	}
	return result
}

func backlogFix(q record.ListenQueue, maxBacklog int, mostlyFull bool) string {
	fix := "Raise the backlog that the app passes to listen() (backlog= in nginx and gunicorn, acceptCount in Tomcat)."
	if maxBacklog > 0 && q.Backlog >= maxBacklog {
		fix = fmt.Sprintf("The backlog is capped by net.core.somaxconn, %s here. Raise that in the pod's securityContext.sysctls; "+
			"the kubelet must allow it with --allowed-unsafe-sysctls.", human.Count(maxBacklog))
	}
	if mostlyFull {
		return "The app is not keeping up with accept(): look for blocked workers or throttling, or add replicas. " +
			"A longer queue only helps with bursts. " + fix
	}
	return fix + " If the queue still fills, the app needs more workers or replicas."
}
