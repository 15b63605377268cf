package checks

import (
	"fmt"
	"slices"

	"podtriage/internal/human"
	"podtriage/internal/safetext"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

func lintLinksCheck() Check {
	return Check{
		ID: "lint.service-links", Title: "The links that a new pod would get", Subject: "the namespace",
		Doc: "The kubelet gives a new pod seven or more variables for each Service of its namespace. Thousands make " +
			"every shell slow to start, and past the kernel's limit nothing starts: \"argument list too long\".\n\n" +
			"lint makes the variables as the kubelet does, from the Services in its input and the API Service. " +
			"A Service that is not applied yet gets an address of typical length. The limit is that of the usual 8 MiB stack.",
		Verdicts: fmt.Sprintf("Info from %s variables, warning from %s, critical from %s of the exec limit. At most info when every "+
			"workload in the namespace has links off. Unknown when the input holds no Service.",
			human.Count(variablesInfo), human.Count(variablesWarning), human.Percent(execLimitCritical)),
		Figures: []FigureDoc{
			{"services", "Services that give links, the API Service among them"},
			{"link_variables", "variables that they add"},
			{"bytes", "the size of those variables"},
			{"used_bytes", "the same as exec counts it, with 8 bytes for each pointer"},
			{"limit_bytes", "the most that exec takes"},
			{"services_left", "further Services of this size that fit"},
			{"workloads_with_links", "workloads that have links on"},
			{"workloads_without_links", "workloads that have links off"},
		},
		evaluate: evaluateLintLinks,
	}
}

func evaluateLintLinks(s *record.Snapshot) (results []Result) {
	m := s.Manifests
	if m == nil {
		return nil
	}
	if len(m.Namespaces) == 0 {
		return []Result{{
			Subject: "input", Status: Unknown, Unexamined: true,
			Summary: "The input holds " + human.Plural(m.Objects, "object") + ", but no Service, pod or workload",
			Fix:     "Lint the cluster:" + commandLine("kubectl get services,pods -A -o json | podtriage lint -"),
		}}
	}
	for _, ns := range m.Namespaces {
		if m.ServicesKnown {
			results = append(results, lintLinksResult(ns))
		} else {
			results = append(results, lintNoServicesResult(ns))
		}
	}
	return results
}

func lintNoServicesResult(ns record.ManifestNamespace) Result {
	result := Result{
		Subject: ns.Name, Status: OK, Summary: "Links are off in " + lintAll(ns.LinksOff),
		Figures: Figures{"workloads_with_links": float64(ns.LinksOn), "workloads_without_links": float64(ns.LinksOff)},
	}
	if ns.LinksOn > 0 {
		result.Status, result.Summary = Unknown, "The input holds no Services, so the links of a new pod cannot be counted"
		result.Evidence = []string{lintLinksOnEvidence(ns)}
		result.Fix = "Add the namespace's Services to the input, or lint what runs there:" +
			commandLine("kubectl get services,pods -n "+safetext.ShellWord(ns.Name)+" -o json | podtriage lint -")
	}
	return result
}

func lintAll(workloads int) string {
	if workloads == 1 {
		return "its one workload"
	}
	return "all " + human.Plural(workloads, "workload")
}

func lintLinksOnEvidence(ns record.ManifestNamespace) string {
	return fmt.Sprintf("Links are on in %s of %s: %s.", human.Count(ns.LinksOn),
		human.Plural(ns.LinksOn+ns.LinksOff, "workload"), lintList(lintReferences(ns.WithLinks), ns.LinksOn))
}

func lintLinksResult(ns record.ManifestNamespace) Result {
	used, limit := servicelinks.ExecBytes(ns.LinkVariables, ns.Bytes), servicelinks.ExecLimit(servicelinks.DefaultStackBytes)
	left := servicelinks.ServicesLeft(limit-used, ns.Services, used)
	result := Result{
		Subject: ns.Name, Status: lintLinksStatus(ns, used, limit),
		Summary: fmt.Sprintf("A new pod gets %s (%s) from %s in the input", human.Plural(ns.LinkVariables, "variable"),
			human.Bytes(ns.Bytes), human.Plural(ns.Services, "Service")),
		Figures: Figures{
			"services": float64(ns.Services), "link_variables": float64(ns.LinkVariables), "bytes": float64(ns.Bytes),
			"used_bytes": float64(used), "limit_bytes": float64(limit), "services_left": float64(left),
			"workloads_with_links": float64(ns.LinksOn), "workloads_without_links": float64(ns.LinksOff),
		},
	}
	if ns.Services == 1 {
		result.Summary = fmt.Sprintf("The input has no Service here that gives links, so a new pod gets the API Service's %d variables", ns.LinkVariables)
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
	result.Evidence = append(result.Evidence, lintLinksEvidence(ns, result.Status)...)
	switch allOff := ns.LinksOn == 0 && ns.LinksOff > 0; {
	case allOff && result.Status != OK:
		result.Status = Info
		result.Summary = fmt.Sprintf("Links are off in %s; a pod that leaves them on gets %s", lintAll(ns.LinksOff), human.Plural(ns.LinkVariables, "variable"))
		result.Fix = "Keep this in every new pod's spec:" + lintFragment(lintInPodSpec("Pod", lintField{key: "enableServiceLinks", value: "false"}))
	case allOff:
		result.Summary = "Links are off in " + lintAll(ns.LinksOff)
	case result.Status != OK:
		result.Fix = lintLinksOffFix(ns.WithLinks)
	case ns.LinksOn > 0:
		result.Summary += "; links are on in " + lintList(lintReferences(ns.WithLinks), ns.LinksOn)
	}
	return result
}

func lintLinksEvidence(ns record.ManifestNamespace, status Status) (evidence []string) {
	if lintNamesTooLong(ns) {
		evidence = append(evidence, "The names together pass the 128 KiB limit of one argument, which breaks the nginx image's templates.")
	}
	if status.AtLeast(Warning) {
		evidence = append(evidence, "A shell's start slows with the square of the variables; podtriage exec measures it in a pod.")
	}
	if ns.LinksOn > 0 {
		evidence = append(evidence, lintLinksOnEvidence(ns))
	}
	if ns.Unapplied > 0 {
		evidence = append(evidence, fmt.Sprintf("An address was assumed for %s not yet applied. The cluster may hold further Services.",
			human.Plural(ns.Unapplied, "Service")))
	}
	return evidence
}

func lintNamesTooLong(ns record.ManifestNamespace) bool {
	return ns.NameBytes+ns.LinkVariables*len("${} ") >= servicelinks.MaxStringBytes
}

func lintLinksStatus(ns record.ManifestNamespace, used, limit int) Status {
	return slices.MinFunc([]Status{variablesStatus(ns.LinkVariables), execLimitStatus(used, limit)}, Status.Compare)
}
