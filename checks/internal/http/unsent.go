package http

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

// httpRunSeconds covers the http command with the usual timeouts.
const httpRunSeconds = 15

func judgeNotSent(s *record.Snapshot, e record.HTTPEndpoint) report.Result {
	unknown := report.Result{Status: report.Unknown, Unexamined: s.Request.Named(record.SensorHTTP)}
	switch e.NotSent {
	case record.NotSentInvalid:
		return report.Result{
			Status: report.Warning, Summary: "The kubelet cannot run this probe: " + e.NotSentDetail, Evidence: []string{discardedNote},
			Fix: "Correct the probe. A port's name must be among the ports of the same container.",
		}
	case record.NotSentNodeLoopback:
		return report.Result{
			Status: report.Warning, Summary: "This probe goes to the node, not the app: its host is " + e.NotSentDetail,
			Evidence: []string{"The kubelet runs on the node, so that is the node's own loopback. Nothing was sent."},
			Fix:      "Remove the probe's host field, and make the app listen on 0.0.0.0 or [::].",
		}
	case record.NotSentOtherHost:
		unknown.Summary = "Not replayed: its host field leads out of the pod, to " + e.NotSentDetail
		unknown.Evidence = []string{"The kubelet goes there from the node, with other routes, names and policies than the pod's."}
		unknown.Fix = advice.Step(s, "To try it from the node", advice.OnNode.Run(replayArgs(e)...))
	default:
		unknown.Summary = "Not replayed: podtriage is not running in the pod of --pod-file"
		unknown.Evidence = []string{"Nothing was sent, as " + e.NotSentDetail + "."}
		container := advice.Container{Pod: cmp.Or(s.HTTP.Pod, "POD"), Namespace: s.HTTP.Namespace, Name: e.Container}
		unknown.Fix = advice.Step(s, "Run it in that pod", advice.Here.Run("http").WithPodSpec(httpRunSeconds).In(container))
	}
	return unknown
}

func judgeUnanswered(s *record.Snapshot, e record.HTTPEndpoint) report.Result {
	result := report.Result{
		Status: report.Unknown, Unexamined: e.Kind == "" || s.Request.Named(record.SensorHTTP),
		Summary: "The run had no time left for this request",
	}
	if len(e.Attempts) > 0 {
		a := e.Attempts[len(e.Attempts)-1]
		result.Summary = "The request could not be made from here: " + a.Error
		switch {
		case a.TotalMS > e.TimeoutMS && a.PausedMS > 0:
			result.Summary = fmt.Sprintf("The request took %s, but podtriage itself was held up for up to %s of that",
				human.Millis(a.TotalMS), human.Millis(min(a.PausedMS, a.TotalMS)))
			result.Evidence = []string{phrase.OwnPauseNote}
		case a.TimedOut:
			result.Summary = fmt.Sprintf("No answer in %s, which was all the time left; its timeout is %s",
				human.Millis(a.TotalMS), human.Millis(e.TimeoutMS))
		}
	}
	result.Fix = advice.Step(s, "Try it alone", advice.Here.Run(append(replayArgs(e), "-t", fmt.Sprintf("%gs", e.TimeoutMS/1000))...))
	return result
}

// replayArgs name one endpoint on the command line.
func replayArgs(e record.HTTPEndpoint) []string {
	if address, ok := strings.CutPrefix(e.URL, "tcp://"); ok {
		return []string{"connect", address}
	}
	if target, ok := strings.CutPrefix(e.URL, grpcScheme); ok {
		address, _, _ := strings.Cut(target, "/")
		return []string{"connect", address}
	}
	return []string{"http", e.URL}
}

func urlHostname(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "NAME"
	}
	return cmp.Or(parsed.Hostname(), "NAME")
}
