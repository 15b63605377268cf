package checks

import (
	"fmt"
	"strings"

	"podtriage/internal/human"
	"podtriage/internal/servicelinks"
	"podtriage/probes/record"
)

const (
	// Past half of the limit, a namespace that doubles stops every pod in it from starting.
	execLimitWarning  = 0.5
	execLimitCritical = 0.9
	// longestVariableWarning is the share of the limit on one string that leaves little room to grow.
	longestVariableWarning = 0.8
)

func sizeLimitCheck(subject string) Check {
	return Check{
		ID: "env.size-limit", Title: `Room before "argument list too long"`, Subject: subject,
		Doc: "execve fails once the program's path, its arguments and the environment, with 8 bytes for each pointer, " +
			"pass a quarter of the stack limit (at least 128 KiB, at most 6 MiB). Then no container starts, not even a debug container.\n\n" +
			"One variable or argument may take 128 KiB. The nginx image passes the names of all variables as one argument " +
			"when it fills in templates, and so fails much earlier.",
		Verdicts: fmt.Sprintf("Critical from %s of the limit or with a variable over 128 KiB. Warning from %s, with a variable at %s of 128 KiB, "+
			"or when the app is nginx and the names pass 128 KiB; for another app that is info.",
			human.Percent(execLimitCritical), human.Percent(execLimitWarning), human.Percent(longestVariableWarning)),
		Figures: []FigureDoc{
			{"used_bytes", "what the environment takes of the limit, pointers included"}, {"limit_bytes", "the limit"},
			{"services_left", "further Services of the present average size that fit"},
			{"services", "Services with links, the API Service included"}, {"link_variables", "the variables that they add"},
			{"longest_variable_bytes", "size of the longest variable"}, {"name_list_bytes", "size of all names as one argument"},
		},
		evaluate: forEachEnvironment(judgeSizeLimit),
	}
}

func execLimitStatus(usedBytes, limitBytes int) Status {
	switch share := float64(usedBytes) / float64(limitBytes); {
	case share >= execLimitCritical:
		return Critical
	case share >= execLimitWarning:
		return Warning
	}
	return OK
}

func judgeSizeLimit(s *record.Snapshot, env record.Environment) Result {
	free, whose := env.LimitBytes-env.UsedBytes, whoseEnvironment(s, env.Origin)
	linksTake := servicelinks.ExecBytes(env.LinkVariables, env.LinkBytes)
	left := servicelinks.ServicesLeft(free, env.Services, linksTake)
	result := Result{
		Status: execLimitStatus(env.UsedBytes, env.LimitBytes),
		Summary: fmt.Sprintf("%s takes %s of the %s exec limit; about %s would fit", whose,
			human.Percent(float64(env.UsedBytes)/float64(env.LimitBytes)), human.Bytes(env.LimitBytes), human.Plural(left, "more Service")),
		Evidence: []string{fmt.Sprintf(`%s bytes are left for arguments and new variables; then exec fails with "argument list too long".`, human.Count(free))},
		Figures: Figures{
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
	if result.Status != OK {
		result.Fix = environmentFix(2*linksTake >= env.UsedBytes)
	}
	judgeLongStrings(s, env, &result)
	return result
}

func environmentFix(linksToBlame bool) string {
	if linksToBlame {
		return linksOffFix
	}
	return ownVariablesFix
}

// judgeLongStrings adds the limit on one string to the result, as its headline if that is the worse.
func judgeLongStrings(s *record.Snapshot, env record.Environment, result *Result) {
	raise := func(status Status, finding, fix string) {
		if result.Status.AtLeast(status) {
			result.Evidence = append(result.Evidence, finding+".")
			return
		}
		result.Evidence = append([]string{result.Summary + "."}, result.Evidence...)
		result.Status, result.Summary, result.Fix = status, finding, fix
	}
	const fileFix = "Mount its value as a file."
	longest := fmt.Sprintf("The variable %s takes %s bytes", env.LongestName, human.Count(env.LongestBytes))
	switch limit := human.Count(servicelinks.MaxStringBytes); {
	case env.LongestBytes > servicelinks.MaxStringBytes:
		raise(Critical, longest+"; past "+limit+`, every exec fails with "argument list too long"`, fileFix)
	case float64(env.LongestBytes) >= longestVariableWarning*servicelinks.MaxStringBytes:
		raise(Warning, longest+", and exec fails past "+limit, fileFix)
	}
	if env.NameListBytes >= servicelinks.MaxStringBytes {
		status := Info
		if env.Origin != record.OriginFile && s.App != nil && strings.HasPrefix(s.App.Name, "nginx") {
			status = Warning
		}
		raise(status, fmt.Sprintf("The variables' names take %s, and one argument holds 128 KiB: "+
			"a script that passes them all, as nginx's image does for templates, fails", human.Bytes(env.NameListBytes)),
			environmentFix(2*env.LinkVariables >= env.Variables))
	}
}
