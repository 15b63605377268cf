package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"podtriage/checks/report"
	"podtriage/cmd/internal/kubectl"
	"podtriage/internal/manifest"
	"podtriage/internal/safetext"
	"podtriage/probes/record"
)

const (
	// recent is how far back events and logs are taken to bear on the present.
	recent = 10 * time.Minute
	// defaultGraceS is Kubernetes' terminationGracePeriodSeconds.
	defaultGraceS = 30
)

// event is the part of a core/v1 Event that the kubelet fills in.
type event struct {
	Reason, Message string
	Count           int
	LastTimestamp   string
	InvolvedObject  struct{ UID, FieldPath string }
}

func (e event) at() time.Time { return manifest.ParseTime(e.LastTimestamp) }

// addHistories reads the past of the containers that are in trouble. A healthy pod's is left alone.
func (r *Runner) addHistories(ctx context.Context, pod *manifest.Pod, rep *report.Report, scope Scope) {
	troubled := slices.DeleteFunc(pod.Spec.LongRunning(), func(c manifest.Container) bool { return !inTrouble(*rep, c.Name) })
	if len(troubled) == 0 {
		return
	}
	client := r.Client.In(pod.Metadata.Namespace)
	events, err := podEvents(ctx, client, pod)
	secrets := r.secrets.of(pod.Metadata.UID)
	var histories []record.History
	for _, container := range troubled {
		history := historyOf(pod, container, events, secrets, time.Now())
		if err != nil {
			history.EventsError = whyUnread(err, "list on events")
		}
		histories = append(histories, history)
	}
	learn(rep, func(s *record.Snapshot) { s.Histories = histories })
	if scope.NoLogs {
		return
	}
	// The end of a log is only evidence, so it is quoted for no container that has no diagnosis.
	histories = slices.Clone(histories)
	for i, container := range troubled {
		if diagnosed(*rep, container.Name) {
			readLog(ctx, client, pod, container, secrets, &histories[i])
		}
	}
	learn(rep, func(s *record.Snapshot) { s.Histories = histories })
}

func diagnosed(rep report.Report, container string) bool {
	return slices.ContainsFunc(rep.Diagnoses, func(d report.Diagnosis) bool { return d.Container == container })
}

func inTrouble(rep report.Report, container string) bool {
	return slices.ContainsFunc(rep.Measurements.Containers, func(c record.ContainerState) bool {
		return c.Name == container && (!c.Ready || c.Restarts > 0 && c.AgeS < recent.Seconds() || diagnosed(rep, container))
	})
}

func whyUnread(err error, right string) string {
	if kubectl.KindOf(err) == kubectl.Forbidden {
		return "you lack the right to " + right
	}
	return quote(err.Error())
}

// podEvents has the newest first.
func podEvents(ctx context.Context, client kubectl.Client, pod *manifest.Pod) ([]event, error) {
	out, err := client.Output(ctx, kubectl.ListArgs("events", "--field-selector=involvedObject.uid="+pod.Metadata.UID)...)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []event }
	if err := json.Unmarshal([]byte(out), &list); err != nil {
		return nil, fmt.Errorf("cannot read what kubectl gave: %w", err)
	}
	slices.SortStableFunc(list.Items, func(a, b event) int { return b.at().Compare(a.at()) })
	return list.Items, nil
}

func historyOf(pod *manifest.Pod, container manifest.Container, events []event, secrets safetext.Secrets, now time.Time) record.History {
	events = slices.DeleteFunc(slices.Clone(events), func(e event) bool {
		return !strings.HasSuffix(e.InvolvedObject.FieldPath, "{"+container.Name+"}")
	})
	history := record.History{Container: quote(container.Name), ProbeFailures: probeFailures(container, events, secrets, now)}
	status := pod.StatusOf(container.Name)
	last := cmp.Or(status.State.Terminated, status.LastState.Terminated)
	if last == nil {
		return history
	}
	began, ended := manifest.ParseTime(last.StartedAt), manifest.ParseTime(last.FinishedAt)
	if began.IsZero() || ended.IsZero() {
		return history
	}
	history.LastRunS = ended.Sub(began).Seconds()
	unready := pod.UnreadySince()
	history.ReadyInLastRun = container.ReadinessProbe != nil && unready.After(began.Add(manifest.StatusLag)) &&
		unready.Before(ended.Add(manifest.StatusLag))
	history.Killer = killingProbe(pod, container)
	if history.Killer == nil {
		return history
	}
	for _, e := range events {
		if e.Reason != "Killing" || !strings.Contains(e.Message, "failed "+history.Killer.Kind+" probe") {
			continue
		}
		history.Killer.Kills += max(e.Count, 1)
		if e.at().After(began) && !e.at().After(ended) {
			history.Killer.KilledAfterS = e.at().Sub(began).Seconds()
		}
	}
	return history
}

// probeFailures takes the latest of each kind from events, which has the newest first.
func probeFailures(container manifest.Container, events []event, secrets safetext.Secrets, now time.Time) (failures []record.ProbeFailure) {
	for _, e := range events {
		kind, message, found := strings.Cut(e.Message, " probe ")
		kind = strings.ToLower(kind)
		told := slices.ContainsFunc(failures, func(f record.ProbeFailure) bool { return f.Kind == kind })
		declared := slices.ContainsFunc(container.Probes(), func(p manifest.NamedProbe) bool { return string(p.Kind) == kind })
		age := now.Sub(e.at())
		if e.Reason != "Unhealthy" || !found || told || !declared || age > recent {
			continue
		}
		failures = append(failures, record.ProbeFailure{
			Kind: kind, Message: quoteOutput(container, secrets, strings.TrimPrefix(message, "failed:")),
			Count: max(e.Count, 1), AgoS: max(age.Round(time.Second).Seconds(), 0),
		})
	}
	return failures
}

func killingProbe(pod *manifest.Pod, container manifest.Container) *record.KillingProbe {
	kind, probe := manifest.Startup, container.StartupProbe
	if probe == nil {
		kind, probe = manifest.Liveness, container.LivenessProbe
	}
	if probe == nil {
		return nil
	}
	killer := &record.KillingProbe{
		Kind: string(kind), Handler: "exec", DelayS: probe.InitialDelaySeconds, PeriodS: probe.PeriodSeconds,
		TimeoutS: probe.TimeoutSeconds, FailureThreshold: probe.FailureThreshold, GraceS: defaultGraceS,
	}
	if grace := pod.Spec.TerminationGracePeriodSeconds; grace != nil {
		killer.GraceS = *grace
	}
	switch {
	case probe.HTTPGet != nil:
		get := probe.HTTPGet
		killer.Handler = "httpGet"
		killer.Port, _ = container.Port(get.Port)
		path, _, _ := strings.Cut(get.Path, "?") // a query may hold a secret
		killer.Path = quote(path)
		killer.Plain = killer.Path == get.Path && get.Scheme == "HTTP" && get.Host == "" && len(get.HTTPHeaders) == 0
	case probe.TCPSocket != nil:
		killer.Handler = "tcpSocket"
		killer.Port, _ = container.Port(probe.TCPSocket.Port)
		killer.Plain = probe.TCPSocket.Host == ""
	case probe.GRPC != nil:
		killer.Handler = "grpc"
		killer.Port = probe.GRPC.Port
		killer.Plain = probe.GRPC.Service == ""
	}
	return killer
}
