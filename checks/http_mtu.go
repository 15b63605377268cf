package checks

import (
	"fmt"

	"podtriage/internal/human"
	"podtriage/probes/record"
)

func httpMTUCheck() Check {
	return Check{
		ID: "http.mtu", Title: "MTU black hole", Subject: "the URL",
		Doc: "Where a tunnel on the path carries smaller packets than the pod sends, and the ICMP message that says so is dropped, " +
			"connections open perfectly and then hang on the first full packet: a TLS handshake, a large request or a large reply.\n\n" +
			"One request is padded with a header to fill a packet. A request that stalls is repeated with small and full segments in turn " +
			"(TCP_MAXSEG), and then with sizes between, to find the largest that passes. The way back is tested only if the URL's reply fills a packet.",
		Verdicts: "Critical when full packets stall three times and small ones pass each time. Info when the reply is too small to test the way back. " +
			"Unknown when no request got through. Addresses of this host are not tested.",
		Figures: []FigureDoc{
			{"mtu_bytes", "the path's MTU as the kernel believes it"}, {"passes_bytes", "the largest packet that passed a black hole"},
			{"stalls_bytes", "the smallest that did not"}, {"connect_ms", "as for http.phases"},
			{"first_byte_ms", "as for http.phases"}, {"status_code", "as for http.phases"},
		},
		evaluate: eachEndpoint(judgeMTU),
	}
}

func judgeMTU(s *record.Snapshot, e record.HTTPEndpoint) (Result, bool) {
	path := e.Path
	if path == nil {
		return Result{}, false
	}
	result := Result{Status: Unknown, Figures: httpFigures(e)}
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
		result.Fix = "Run it again once the server answers:" + commandLine(rerunCommand(s, "http", e.URL))
	case path.SentFull && path.ReceivedFull:
		result.Status, result.Summary = OK, size+" pass both ways"
	case path.SentFull:
		result.Status, result.Summary = Info, size+" reach the server; its reply is too small to test the way back"
		result.Fix = "To test that too, give a URL on this server whose reply is 10 KB or more."
	default:
		result.Summary = "Could not tell whether full-size packets pass"
		result.Evidence = []string{"The server did not answer steadily enough, or the kernel gives no TCP_INFO."}
		result.Fix = "Try again:" + commandLine(rerunCommand(s, "http", e.URL))
	}
	return result, true
}

func describeBlackHole(result *Result, path *record.HTTPPath) {
	way := "from the server"
	if path.Outbound {
		way = "to the server"
	}
	result.Status = Critical
	result.Summary = fmt.Sprintf("MTU black hole: packets %s pass at %s bytes and vanish at %s", way, human.Count(path.PassesBytes), human.Count(path.StallsBytes))
	result.Evidence = []string{
		"The connection opens, then stalls. With full packets it did so three times; with small ones it passed each time.",
		fmt.Sprintf("The kernel here believes in an MTU of %s: no ICMP message has told the sender otherwise.", human.Count(path.MTUBytes)),
	}
	result.Figures["passes_bytes"], result.Figures["stalls_bytes"] = float64(path.PassesBytes), float64(path.StallsBytes)
	result.Fix = fmt.Sprintf("Set the pod network's MTU to %d or less in the CNI's configuration, or let ICMP \"fragmentation needed\" "+
		"(type 3, code 4; ICMPv6 \"packet too big\") through every firewall on the path.", path.PassesBytes)
}
