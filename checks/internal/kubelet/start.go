package kubelet

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/internal/shared/podstatus"
	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	// killLagS is for whole-second timestamps, and for the kubelet to see a start and act on a failure.
	killLagS = 6
	// A suggested startup probe allows startupTimes the present limit, and at least leastStartupS. That costs nothing,
	// as the probe ends with its first success.
	startupTimes, leastStartupS = 4, 300
)

// wrongRequest matches a 4xx: the server is up, and the probe asks for the wrong thing.
var wrongRequest = regexp.MustCompile(`statuscode: 4\d\d`)

// earlyKill is a container that its probe killed before it had ever passed.
type earlyKill struct {
	container *record.ContainerState
	history   *record.History
	probe     *record.KillingProbe
}

// killedWhileStarting returns nil unless the container's last run recently ended in such a kill.
func killedWhileStarting(s *record.Snapshot, c *record.ContainerState) *earlyKill {
	history, last := podstatus.HistoryOf(s, c.Name), podstatus.LastExit(c)
	if history == nil || history.Killer == nil || last == nil || outOfMemory(last) ||
		history.ReadyInLastRun || c.WasReady || c.AgeS >= podstatus.SettledS {
		return nil
	}
	k := &earlyKill{container: c, history: history, probe: history.Killer}
	probeIsWrong := slices.ContainsFunc(history.ProbeFailures, func(f record.ProbeFailure) bool {
		return f.Kind == k.probe.Kind && wrongRequest.MatchString(f.Message)
	})
	if probeIsWrong || !k.atFirstChance(last) {
		return nil
	}
	return k
}

func (k *earlyKill) allowedS() int { return k.probe.DelayS + k.probe.PeriodS*k.probe.FailureThreshold }

// latestS is the age by which a container whose probe never passes is told to stop.
func (k *earlyKill) latestS() float64 {
	slowTries := max(k.probe.TimeoutS-k.probe.PeriodS, 0) * k.probe.FailureThreshold
	return float64(k.allowedS() + slowTries + k.probe.TimeoutS + killLagS)
}

// atFirstChance reports whether the kill came as early as the probe's settings allow. Without its event, which the
// kubelet soon drops, the length of the run decides.
func (k *earlyKill) atFirstChance(last *record.ContainerExit) bool {
	if k.probe.KilledAfterS > 0 {
		return k.probe.KilledAfterS <= k.latestS()
	}
	bySignal := last.Code == killed || last.Code == terminated
	mayBeTheProbe := k.probe.Kills > 0 && (bySignal || last.Code == 0) || k.history.EventsError != "" && bySignal
	earliest := float64(k.allowedS() - k.probe.PeriodS - 1)
	return mayBeTheProbe && k.history.LastRunS >= earliest && k.history.LastRunS <= k.latestS()+float64(k.probe.GraceS)
}

// judge fills in the result, and gives the words for the container's state.
func (k *earlyKill) judge(s *record.Snapshot, result *report.Result) (state string) {
	result.Status, result.Cause, result.Confidence = report.Critical, report.CauseSlowStart, report.Likely
	state = fmt.Sprintf("is killed by its %s probe before it has finished starting", k.probe.Kind)
	if c := k.container; c.Ready && c.AgeS > k.latestS()+float64(k.probe.GraceS) {
		result.Status = report.Warning
		state = fmt.Sprintf("was killed by its %s probe while it started, and got through on a later try", k.probe.Kind)
	}
	proof := fmt.Sprintf("The probe allows %d s for a start, and the last run ended after %.0f s.", k.allowedS(), k.history.LastRunS)
	if k.probe.Kills > 0 {
		proof += " The events tell of " + human.Plural(k.probe.Kills, "kill") + " by it."
	} else {
		result.Confidence = report.Possible
	}
	if address := k.listensElsewhere(s); address != "" {
		result.Confidence = report.Possible
		proof += fmt.Sprintf(" But it listens on %s already, so the probe's port %d may be wrong.", address, k.probe.Port)
	}
	result.Evidence = append(result.Evidence, proof)
	result.Fix = k.fix()
	return state
}

// listensElsewhere gives an address at which the app listens, if none of them is the probe's.
func (k *earlyKill) listensElsewhere(s *record.Snapshot) (address string) {
	if !k.container.App || k.probe.Port == 0 || s.Vitals == nil || s.Vitals.Waits == nil || s.App == nil || s.App.PID == 0 {
		return ""
	}
	for _, listener := range s.Vitals.Waits.Listeners {
		if strings.HasSuffix(listener.Address, ":"+strconv.Itoa(k.probe.Port)) {
			return ""
		}
		if !listener.Unix && !listener.Foreign {
			address = listener.Address
		}
	}
	return address
}

func (k *earlyKill) fix() string {
	probe := k.probe
	period := max(probe.PeriodS, 1)
	tries := (max(startupTimes*k.allowedS(), leastStartupS) + period - 1) / period
	timing := []advice.Field{
		advice.Int("periodSeconds", period), advice.Int("timeoutSeconds", probe.TimeoutS), advice.Int("failureThreshold", tries),
	}
	allows := fmt.Sprintf("This allows container %s %d s, and ends as soon as it is up:", k.container.Name, tries*period)
	switch {
	case probe.Kind == "startup":
		return "Give its startup probe more tries. " + allows + advice.YAML(advice.Object("startupProbe", timing...))
	case !probe.Plain:
		startup := advice.Object("startupProbe", timing...).Commented("and the liveness probe's " + probe.Handler)
		return "Add a startup probe, which holds the liveness probe back. " + allows + advice.YAML(startup)
	}
	target := []advice.Field{advice.Int("port", probe.Port)}
	if probe.Path != "" {
		target = append(target, advice.String("path", probe.Path))
	}
	fields := append([]advice.Field{advice.Object(probe.Handler, target...).Inline()}, timing...)
	return "Add a startup probe, which holds the liveness probe back. " + allows + advice.YAML(advice.Object("startupProbe", fields...))
}
