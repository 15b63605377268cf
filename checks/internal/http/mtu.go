package http

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

func judgeMTU(s *record.Snapshot, e record.HTTPEndpoint) (report.Result, bool) {
	path := e.Path
	if path == nil {
		return report.Result{}, false
	}
	result := report.Result{Status: report.Unknown, Figures: httpFigures(e)}
	for _, figure := range []string{"dns_ms", "tls_ms", "total_ms"} {
		delete(result.Figures, figure)
	}
	result.Figures["mtu_bytes"] = float64(path.MTUBytes)
	size := "Packets of " + human.Count(path.MTUBytes) + " bytes"
	switch {
	case path.StallsBytes > 0:
		describeBlackHole(&result, path)
	case path.SmallStalled:
		result.Summary = "Requests stall with small packets too, so packet size is not the first problem"
		result.Fix = advice.Step(s, "Run it again once the server answers", advice.Here.Run("http", e.URL))
	case path.SentFull && path.ReceivedFull:
		result.Status = report.OK
		result.Summary = size + " pass both ways"
	case path.SentFull:
		result.Status = report.Info
		result.Summary = size + " reach the server; its reply is too small to test the way back"
		result.Fix = "To test that too, give a URL on this server whose reply is 10 KB or more."
	default:
		result.Summary = "Could not tell whether full-size packets pass"
		result.Evidence = []string{"The server did not answer steadily enough, or the kernel gives no TCP_INFO."}
		result.Fix = advice.Step(s, "Try again", advice.Here.Run("http", e.URL))
	}
	return result, true
}

func describeBlackHole(result *report.Result, path *record.HTTPPath) {
	way := "from the server"
	if path.Outbound {
		way = "to the server"
	}
	result.Status = report.Critical
	result.Summary = fmt.Sprintf("MTU black hole: packets %s pass at %s bytes and vanish at %s",
		way, human.Count(path.PassesBytes), human.Count(path.StallsBytes))
	result.Evidence = []string{
		"The connection opens, then stalls. With full packets it did so three times; with small ones it passed each time.",
		fmt.Sprintf("The kernel here believes in an MTU of %s: no ICMP message has told the sender otherwise.", human.Count(path.MTUBytes)),
	}
	result.Figures["passes_bytes"] = float64(path.PassesBytes)
	result.Figures["stalls_bytes"] = float64(path.StallsBytes)
	result.Fix = fmt.Sprintf("Set the pod network's MTU to %d or less in the CNI's configuration, or let ICMP \"fragmentation needed\" "+
		"(type 3, code 4; ICMPv6 \"packet too big\") through every firewall on the path.", path.PassesBytes)
}
