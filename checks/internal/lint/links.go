// Package lint judges manifests, before any pod runs.
package lint

import (
	"fmt"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/environment"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

func evaluateLinks(s *record.Snapshot) (results []report.Result) {
	m := s.Manifests
	if m == nil {
		return nil
	}
	if len(m.Namespaces) == 0 {
		return []report.Result{{
			Subject: "input", Status: report.Unknown, Unexamined: true,
			Summary: "The input holds " + human.Plural(m.Objects, "object") + ", but no Service, pod or workload",
			Fix:     advice.Step(s, "Lint the cluster", advice.Lint{Kinds: "services,pods"}),
		}}
	}
	for _, ns := range m.Namespaces {
		if m.ServicesKnown {
			results = append(results, linksResult(s, ns))
		} else {
			results = append(results, noServicesResult(s, ns))
		}
	}
	return results
}

func noServicesResult(s *record.Snapshot, ns record.ManifestNamespace) report.Result {
	result := report.Result{
		Subject: ns.Name, Status: report.OK, Summary: "Links are off in " + allOf(ns.LinksOff),
		Figures: report.Figures{"workloads_with_links": float64(ns.LinksOn), "workloads_without_links": float64(ns.LinksOff)},
	}
	if ns.LinksOn > 0 {
		result.Status = report.Unknown
		result.Summary = "The input holds no Services, so the links of a new pod cannot be counted"
		result.Evidence = []string{linksOnEvidence(ns)}
		result.Fix = advice.Step(s, "Add the namespace's Services to the input, or lint what runs there",
			advice.Lint{Kinds: "services,pods", Namespace: ns.Name})
	}
	return result
}

func allOf(workloads int) string {
	if workloads == 1 {
		return "its one workload"
	}
	return "all " + human.Plural(workloads, "workload")
}

func linksOnEvidence(ns record.ManifestNamespace) string {
	return fmt.Sprintf("Links are on in %s of %s: %s.", human.Count(ns.LinksOn),
		human.Plural(ns.LinksOn+ns.LinksOff, "workload"), phrase.ListSome(phrase.References(ns.WithLinks), ns.LinksOn))
}

func linksResult(s *record.Snapshot, ns record.ManifestNamespace) report.Result {
	used, limit := environment.LinksAgainstLimit(ns)
	left := servicelinks.ServicesLeft(limit-used, ns.Services, used)
	result := report.Result{
		Subject: ns.Name, Status: linksStatus(ns, used, limit),
		Summary: fmt.Sprintf("A new pod gets %s (%s) from %s in the input", human.Plural(ns.LinkVariables, "variable"),
			human.Bytes(ns.Bytes), human.Plural(ns.Services, "Service")),
		Figures: report.Figures{
			"services": float64(ns.Services), "link_variables": float64(ns.LinkVariables), "bytes": float64(ns.Bytes),
			"used_bytes": float64(used), "limit_bytes": float64(limit), "services_left": float64(left),
			"workloads_with_links": float64(ns.LinksOn), "workloads_without_links": float64(ns.LinksOff),
		},
	}
	if ns.Services == 1 {
		result.Summary = fmt.Sprintf("The input has no Service here that gives links, so a new pod gets the API Service's %d variables",
			ns.LinkVariables)
	}
	if used > limit {
		result.Summary = fmt.Sprintf("A new pod with links on cannot start: %s need %s, and exec takes %s",
			human.Plural(ns.Services, "Service"), human.Bytes(used), human.Bytes(limit))
		result.Evidence = []string{fmt.Sprintf("Its %s are %s past the limit, so each container fails with \"argument list too long\".",
			human.Plural(ns.LinkVariables, "variable"), human.Plural(used-limit, "byte"))}
	} else {
		result.Evidence = []string{fmt.Sprintf("That is %s of the %s that exec takes: room for about %s more Services.",
			human.Percent(float64(used)/float64(limit)), human.Bytes(limit), human.Count(left))}
	}
	result.Evidence = append(result.Evidence, linksEvidence(ns, result.Status)...)
	switch allOff := ns.LinksOn == 0 && ns.LinksOff > 0; {
	case allOff && result.Status != report.OK:
		result.Status = report.Info
		result.Summary = fmt.Sprintf("Links are off in %s; a pod that leaves them on gets %s",
			allOf(ns.LinksOff), human.Plural(ns.LinkVariables, "variable"))
		result.Fix = "Keep this in every new pod's spec:" + advice.YAML(advice.InPodSpec("Pod", advice.LinksOff()))
	case allOff:
		result.Summary = "Links are off in " + allOf(ns.LinksOff)
	case result.Status != report.OK:
		result.Fix = advice.LinksOffFix(s, ns.WithLinks)
	case ns.LinksOn > 0:
		result.Summary += "; links are on in " + phrase.ListSome(phrase.References(ns.WithLinks), ns.LinksOn)
	}
	return result
}

func linksEvidence(ns record.ManifestNamespace, status report.Status) (evidence []string) {
	if namesTooLong(ns) {
		evidence = append(evidence, "The names together pass the 128 KiB limit of one argument, which breaks the nginx image's templates.")
	}
	if status.AtLeast(report.Warning) {
		evidence = append(evidence, "A shell's start slows with the square of the variables; podtriage exec measures it in a pod.")
	}
	if ns.LinksOn > 0 {
		evidence = append(evidence, linksOnEvidence(ns))
	}
	if ns.Unapplied > 0 {
		evidence = append(evidence, fmt.Sprintf("An address was assumed for %s not yet applied. The cluster may hold further Services.",
			human.Plural(ns.Unapplied, "Service")))
	}
	return evidence
}

func namesTooLong(ns record.ManifestNamespace) bool {
	return ns.NameBytes+ns.LinkVariables*len("${} ") >= servicelinks.MaxStringBytes
}

func linksStatus(ns record.ManifestNamespace, used, limit int) report.Status {
	byCount := environment.VariablesStatus(ns.LinkVariables)
	bySize := environment.ExecLimitStatus(used, limit)
	if byCount.AtLeast(bySize) {
		return byCount
	}
	return bySize
}
