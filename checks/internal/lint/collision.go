package lint

import (
	"fmt"
	"slices"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

// maxHarmlessCollisions limits the collisions that are only info: most apps have a Service of their own name.
const maxHarmlessCollisions = 5

// collision is one variable across the namespaces.
type collision struct {
	record.ManifestCollision // as in the first namespace, with the workloads of all
	namespaces               []string
}

func evaluateCollisions(s *record.Snapshot) (results []report.Result) {
	if s.Manifests == nil {
		return nil
	}
	var found []collision
	harmless := 0
	for _, ns := range s.Manifests.Namespaces {
		for _, c := range ns.Collisions {
			switch i := slices.IndexFunc(found, func(f collision) bool { return f.Variable == c.Variable }); {
			case i >= 0:
				found[i].namespaces = append(found[i].namespaces, ns.Name)
				found[i].Workloads = append(found[i].Workloads, c.Workloads...)
				found[i].Exposed += c.Exposed
				continue
			case servicelinks.Breaks(c.Variable) != "":
			case harmless == maxHarmlessCollisions || len(c.Services) == 0:
				continue
			default:
				harmless++
			}
			c.Workloads = slices.Clone(c.Workloads)
			found = append(found, collision{c, []string{ns.Name}})
		}
	}
	for _, c := range found {
		results = append(results, c.result(s))
	}
	return results
}

func (c collision) result(s *record.Snapshot) report.Result {
	result := report.Result{
		Subject: c.Variable, Status: report.Info, Fix: advice.LinksOffFix(s, c.Workloads),
		Summary: fmt.Sprintf("%s=%s would break an app that expects a number there", c.Variable, c.Value),
		Figures: report.Figures{"namespaces": float64(len(c.namespaces)), "workloads": float64(c.Exposed)},
	}
	if breaks := servicelinks.Breaks(c.Variable); breaks != "" {
		result.Status = report.Warning
		result.Summary = fmt.Sprintf("A new pod gets %s=%s; %s", c.Variable, c.Value, breaks)
	} else if len(c.Services) > 1 {
		result.Summary = fmt.Sprintf("Services %s both set %s, and a pod gets either value", human.List(c.Services), c.Variable)
	}
	evidence := fmt.Sprintf("It is a link to Service %s in namespace %s.",
		human.List(c.Services), phrase.ListSome(c.namespaces, len(c.namespaces)))
	if c.Exposed > 0 {
		evidence += " It reaches " + phrase.ListSome(phrase.References(c.Workloads), c.Exposed) + "."
	}
	result.Evidence = []string{evidence}
	return result
}
