package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"podtriage/cmd/internal/reportfile"
	"podtriage/internal/debugprofile"
	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

// access is how a debug container runs.
type access struct {
	debugprofile.Profile
	onNode bool
}

// leastAccess passes every Pod Security level. It can read the app only if their IDs happen to match.
func leastAccess(pod *manifest.Pod) access {
	user := pod.Spec.SecurityContext.RunAsUser
	return access{Profile: debugprofile.Least(user != nil && *user == 0)}
}

// nodeAccess can read the NAT rules.
func nodeAccess() access {
	return access{Profile: debugprofile.ForNATRules(), onNode: true}
}

// securityContext is what --custom changes in the profile.
func (a access) securityContext() manifest.SecurityContext {
	if a.User == nil {
		return manifest.SecurityContext{}
	}
	custom := manifest.SecurityContext{
		RunAsUser: &a.User.UID, RunAsGroup: &a.User.GID,
		RunAsNonRoot: new(a.User.UID != 0), AllowPrivilegeEscalation: new(false),
	}
	if a.Name == debugprofile.SysAdmin {
		custom.AllowPrivilegeEscalation = nil // the API server refuses false for a privileged container
	}
	if a.onNode {
		custom.Capabilities = manifest.Capabilities{Drop: []string{"ALL"}, Add: []string{"NET_ADMIN", "NET_RAW"}}
	}
	return custom
}

func (a access) String() string {
	switch {
	case a.User == nil && a.Name == debugprofile.Baseline:
		return "as the user that its image starts with"
	case a.Name == debugprofile.SysAdmin:
		return "as root with every privilege"
	case a.User == nil:
		return "with no privileges"
	case a.onNode:
		return "as root with NET_ADMIN and NET_RAW"
	case a.Name == debugprofile.General:
		return "as root with SYS_PTRACE"
	case a.User.UID == 0:
		return "as root"
	}
	return fmt.Sprintf("as UID %d and GID %d", a.User.UID, a.User.GID)
}

// identity is who the app runs as, and what it takes to read it.
type identity struct {
	uid, gid int64
	needs    record.Access
	// stacksNeedPtrace is known only from a look inside the pod.
	stacksNeedPtrace bool
}

func (id identity) access() access {
	user := debugprofile.User{UID: id.uid, GID: id.gid}
	return access{Profile: debugprofile.ForApp(debugprofile.Need(id.needs), user)}
}

// declaredIdentity trusts the status and the spec unless they say root: many entrypoints start
// as root and then change user.
func declaredIdentity(pod *manifest.Pod, container manifest.Container) (identity, bool) {
	uid := cmp.Or(container.SecurityContext.RunAsUser, pod.Spec.SecurityContext.RunAsUser)
	gid := cmp.Or(container.SecurityContext.RunAsGroup, pod.Spec.SecurityContext.RunAsGroup)
	if user := pod.StatusOf(container.Name).User.Linux; user != nil {
		uid = &user.UID
		gid = &user.GID
	}
	if uid == nil || gid == nil || *uid == 0 {
		return identity{}, false
	}
	return identity{uid: *uid, gid: *gid, needs: record.AccessSameIDs}, true
}

func seenIdentity(app *record.App) (identity, bool) {
	if app == nil || app.PID == 0 || app.Needs == "" {
		return identity{}, false
	}
	return identity{int64(app.UID), int64(app.GID), app.Needs, app.StacksNeedPtrace}, true
}

// rememberedIdentity reads the report of the last run beside the app's present container.
func (r *Runner) rememberedIdentity(ctx context.Context, j *job) (identity, bool) {
	const maxLogs = 3 // each is a call, and only a failed run has no report
	pod := j.Pod
	logs := 0
	for _, earlier := range slices.Backward(pod.Spec.EphemeralContainers) {
		ended := pod.StatusOf(earlier.Name).State.Terminated
		ours := strings.HasPrefix(earlier.Name, namePrefix) &&
			slices.Contains(earlier.Env, manifest.EnvVar{Name: containerVariable, Value: j.app})
		// The times are RFC 3339 in UTC, so they compare as text.
		if !ours || ended == nil || ended.StartedAt < pod.StatusOf(j.app).State.Running.StartedAt {
			continue
		}
		log, _ := j.client.Output(ctx, "logs", j.String(), "--container="+earlier.Name) // it may have been collected
		report, _ := reportfile.Parse([]byte(log))
		id, known := seenIdentity(report.Measurements.App)
		if known && report.Measurements.Request.PID == r.PID {
			return id, true
		}
		logs++
		if logs == maxLogs {
			break
		}
	}
	return identity{}, false
}

// scouted is what one scout has learned for all pods that are made alike.
type scouted struct {
	sync.Mutex
	identity
	known bool
}

func (r *Runner) scoutedFor(pod *manifest.Pod, container manifest.Container) *scouted {
	key := mustJSON([]manifest.Container{
		{SecurityContext: pod.Spec.SecurityContext},
		{Name: container.Name, Image: container.Image, Command: container.Command, Args: container.Args,
			SecurityContext: container.SecurityContext},
	})
	if r.Stacks { // Yama is a setting of the node
		key = append(key, pod.Spec.NodeName...)
	}
	shared, _ := r.scouts.LoadOrStore(string(key), new(scouted))
	return shared.(*scouted)
}

// securityLevel is empty when the namespace sets none, or the user may not read it.
// A refusal adds no container, so it costs nothing to try then.
func (r *Runner) securityLevel(ctx context.Context, namespace string) string {
	r.levelOnce.Do(func() {
		var object struct{ Metadata manifest.Metadata }
		if r.Client.Get(ctx, "namespace/"+namespace, &object) == nil {
			r.level = object.Metadata.Labels["pod-security.kubernetes.io/enforce"]
		}
	})
	return r.level
}
