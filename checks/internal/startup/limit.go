package startup

import (
	"fmt"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/environment"
	"podtriage/checks/internal/shared/podstatus"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

const (
	// longestVariableWarning is the share of the limit on one string that leaves little room to grow.
	longestVariableWarning = 0.8
)

func judgeSizeLimit(s *record.Snapshot, env record.Environment) report.Result {
	free := env.LimitBytes - env.UsedBytes
	whose := whoseEnvironment(s, env.Origin)
	linksTake := servicelinks.ExecBytes(env.LinkVariables, env.LinkBytes)
	left := servicelinks.ServicesLeft(free, env.Services, linksTake)
	result := report.Result{
		Status: environment.ExecLimitStatus(env.UsedBytes, env.LimitBytes),
		Summary: fmt.Sprintf("%s takes %s of the %s exec limit; about %s would fit", whose,
			human.Percent(float64(env.UsedBytes)/float64(env.LimitBytes)), human.Bytes(env.LimitBytes), human.Plural(left, "more Service")),
		Evidence: []string{
			fmt.Sprintf(`%s bytes are left for arguments and new variables; then exec fails with "argument list too long".`,
				human.Count(free)),
		},
		Figures: report.Figures{
			"used_bytes": float64(env.UsedBytes), "limit_bytes": float64(env.LimitBytes), "services_left": float64(left),
			"longest_variable_bytes": float64(env.LongestBytes), "name_list_bytes": float64(env.NameListBytes),
			"services": float64(env.Services), "link_variables": float64(env.LinkVariables),
		},
	}
	if free <= 0 {
		result.Summary = fmt.Sprintf("%s is %s over the %s exec limit", whose, human.Bytes(-free), human.Bytes(env.LimitBytes))
		result.Evidence = []string{`Every exec with it fails with "argument list too long".`}
	}
	if env.LimitAssumed {
		result.Evidence = append(result.Evidence, "The limit is that of the usual 8 MiB stack; the real one is not known here.")
	}
	if result.Status != report.OK {
		blameEnvironment(&result, 2*linksTake >= env.UsedBytes)
	}
	judgeLongStrings(s, env, &result)
	return result
}

// blameEnvironment gives a result the cause of a large environment, and its remedy.
func blameEnvironment(result *report.Result, links bool) {
	result.Cause, result.Fix = report.CauseLargeEnvironment, ownVariablesFix
	if links {
		result.Cause, result.Fix = report.CauseServiceLinks, environment.LinksOffFix
	}
}

// judgeLongStrings adds the limit on one string to the result, as its headline if that is the worse.
func judgeLongStrings(s *record.Snapshot, env record.Environment, result *report.Result) {
	raise := func(status report.Status, finding string, remedy report.Result) {
		if result.Status.AtLeast(status) {
			result.Evidence = append(result.Evidence, finding+".")
			return
		}
		result.Evidence = append([]string{result.Summary + "."}, result.Evidence...)
		result.Status = status
		result.Summary = finding
		result.Cause, result.Fix = remedy.Cause, remedy.Fix
	}
	mountIt := report.Result{Cause: report.CauseLargeEnvironment, Fix: "Mount its value as a file."}
	longest := fmt.Sprintf("The variable %s takes %s bytes", env.LongestName, human.Count(env.LongestBytes))
	switch limit := human.Count(servicelinks.MaxStringBytes); {
	case env.LongestBytes > servicelinks.MaxStringBytes:
		raise(report.Critical, longest+"; past "+limit+`, every exec fails with "argument list too long"`, mountIt)
	case float64(env.LongestBytes) >= longestVariableWarning*servicelinks.MaxStringBytes:
		raise(report.Warning, longest+", and exec fails past "+limit, mountIt)
	}
	if env.NameListBytes >= servicelinks.MaxStringBytes {
		status := report.Info
		if env.Origin != record.OriginFile && s.App != nil && strings.HasPrefix(s.App.Name, "nginx") {
			status = report.Warning
		}
		if env.Origin != record.OriginFile && podstatus.DiesOfLongArguments(s, advice.StateOf(s, "")) {
			status = report.Critical
		}
		var shrinkIt report.Result
		blameEnvironment(&shrinkIt, 2*env.LinkVariables >= env.Variables)
		raise(status, fmt.Sprintf("The variables' names take %s, and one argument holds 128 KiB: "+
			"a script that passes them all, as nginx's image does for templates, fails", human.Bytes(env.NameListBytes)), shrinkIt)
	}
}
