package node

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/network"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

// Some network plugins add a rule for each pod, so a result lists few, and fewer when they do no harm.
const maxListedRules, maxHarmlessRules = 12, 3

// maxRuleComment is enough of a comment to show who wrote the rule, without the IDs that follow.
const maxRuleComment = 44

func judgeSNATRules(s *record.Snapshot) report.Result {
	snat := s.Node.SNAT
	if snat == nil {
		return notOnNode(s, "the NAT rules")
	}
	failures := network.InsertFailureStatus(s.Node)
	listed := maxHarmlessRules
	if failures.AtLeast(report.Warning) {
		listed = maxListedRules
	}
	result := report.Result{Evidence: snatRuleLines(snat, listed)}
	for _, unread := range snat.Unread {
		result.Evidence = append(result.Evidence, "Not read: "+unread+".")
	}
	if len(snat.Unread) == 0 || snat.Total > 0 {
		result.Figures = report.Figures{"rules": float64(snat.Total), "not_fully_random": float64(snat.NotFullyRandom)}
	}
	lacking := fmt.Sprintf("not fully random in %s of %s", human.Count(snat.NotFullyRandom), human.Plural(snat.Total, "SNAT rule"))
	switch {
	case snat.NotFullyRandom > 0 && failures.AtLeast(report.Warning):
		result.Status, result.Confidence = failures, report.Likely
		result.Fix = network.FullyRandomFix
		result.Summary = fmt.Sprintf("Prime suspect for %s: source ports are %s",
			human.Plural(s.Node.Conntrack.InsertFailed, "failed insert"), lacking)
		result.Suspects = []report.Suspect{advice.ConfirmedBy(s, advice.Here.Run("node"), report.Suspect{
			Cause: "snat",
			Why: "Inserts fail while SNAT picks ports that can clash. If they stop once the rules are fully random, that was the cause; " +
				"too few SNAT ports and DNS races raise the same counter.",
		})}
	case len(snat.Unread) > 0:
		result.Status = report.Unknown
		result.Summary = "The SNAT rules could not all be read"
		result.Fix = lookOnNode(s, true)
		if s.Place.UID == 0 && slices.Contains(s.Place.Capabilities, "NET_ADMIN") {
			result.Fix = advice.Step(s, "Look for SNAT and MASQUERADE with the node's own tools",
				advice.OnNode.Tool("nft list ruleset; iptables-legacy-save"))
		}
	case snat.NotFullyRandom > 0:
		result.Status = report.Info
		result.Summary = "Source ports are " + lacking
		result.Fix = network.FullyRandomFix
		result.Evidence = slices.Insert(result.Evidence, 0, "That allows the race for a port. It does harm only when insert_failed rises.")
	case snat.Total == 0:
		result.Status = report.OK
		result.Summary = "There is no SNAT or MASQUERADE rule in nftables or iptables"
	default:
		result.Status = report.OK
		result.Summary = fmt.Sprintf("Every SNAT rule has fully random ports (%s)", human.Plural(snat.Total, "rule"))
		if failures.AtLeast(report.Warning) {
			result.Evidence = append(result.Evidence,
				"So the failed inserts point to too few SNAT ports, or to the race between A and AAAA queries.")
		}
	}
	return result
}

func snatRuleLines(snat *record.SNAT, most int) []string {
	var lines []string
	listed := snat.Rules[:min(len(snat.Rules), most)]
	for _, rule := range listed {
		ports := "not fully random"
		if rule.FullyRandom {
			ports = "fully random"
		} else if rule.Random {
			ports = "random, which is a hash on old kernels and fully random on current ones"
		}
		where := rule.Backend
		if rule.Handle != 0 {
			where += fmt.Sprintf(", handle %d", rule.Handle)
		}
		line := fmt.Sprintf("%s in %s %s %s (%s): %s.", rule.Action, rule.Family, rule.Table, rule.Chain, where, ports)
		if rule.Comment != "" {
			line += " Comment: " + safetext.Clip(rule.Comment, maxRuleComment)
		}
		lines = append(lines, line)
	}
	if more := snat.Total - len(listed); more > 0 {
		lines = append(lines, "And "+human.Count(more)+" more; -o json lists them.")
	}
	return lines
}
