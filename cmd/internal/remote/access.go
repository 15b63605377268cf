package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"podtriage/cmd/internal/reportfile"
	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

// imageUser is the USER of podtriage's image.
const imageUser = 65532

// access is a profile of kubectl debug, and what --custom changes in it.
type access struct {
	profile string
	context manifest.SecurityContext
}

// leastAccess passes every Pod Security level, and reads the app only by luck.
func leastAccess(pod *manifest.Pod) access {
	if user := pod.Spec.SecurityContext.RunAsUser; user != nil && *user == 0 {
		return asUser("restricted", imageUser, imageUser) // the kubelet would refuse the inherited root
	}
	return access{profile: "restricted"}
}

func asUser(profile string, uid, gid int64) access {
	return access{profile, manifest.SecurityContext{
		RunAsUser: &uid, RunAsGroup: &gid, RunAsNonRoot: new(uid != 0), AllowPrivilegeEscalation: new(false),
	}}
}

// nodeAccess reads NAT rules. Unlike the other profiles for a node, netadmin mounts none of its files.
func nodeAccess() access {
	a := asUser("netadmin", 0, 0)
	a.context.Capabilities.Drop = []string{"ALL"} // but the two that the profile adds
	return a
}

// identity is who the app runs as, and what it takes to read it.
type identity struct {
	uid, gid int64
	needs    record.Access
}

func (id identity) access() access {
	switch id.needs {
	case record.AccessSameIDs:
		return asUser("restricted", id.uid, id.gid)
	case record.AccessRoot:
		return asUser("baseline", 0, id.gid)
	}
	return asUser("general", 0, 0)
}

// allowedAt reports whether a Pod Security level admits the access.
func (a access) allowedAt(level string) bool {
	return a.profile == "restricted" || (level != "restricted" && (level != "baseline" || a.profile == "baseline"))
}

func (a access) String() string {
	switch user := a.context.RunAsUser; {
	case user == nil:
		return "with no privileges"
	case a.profile == "general":
		return "as root with SYS_PTRACE"
	case a.profile == "netadmin":
		return "as root with NET_ADMIN and NET_RAW"
	case *user == 0:
		return "as root"
	default:
		return fmt.Sprintf("as UID %d and GID %d", *user, *a.context.RunAsGroup)
	}
}

// declaredIdentity trusts the status and the spec unless they say root: many entrypoints start
// as root and then change user.
func declaredIdentity(pod *manifest.Pod, container manifest.Container) (identity, bool) {
	uid := cmp.Or(container.SecurityContext.RunAsUser, pod.Spec.SecurityContext.RunAsUser)
	gid := cmp.Or(container.SecurityContext.RunAsGroup, pod.Spec.SecurityContext.RunAsGroup)
	if user := pod.StatusOf(container.Name).User.Linux; user != nil {
		uid, gid = &user.UID, &user.GID
	}
	if uid == nil || gid == nil || *uid == 0 {
		return identity{}, false
	}
	return identity{*uid, *gid, record.AccessSameIDs}, true
}

func seenIdentity(app *record.App) (identity, bool) {
	if app == nil || app.PID == 0 || app.Needs == "" {
		return identity{}, false
	}
	return identity{int64(app.UID), int64(app.GID), app.Needs}, true
}

// rememberedIdentity reads the report of the last run beside the app's present container.
func (r *Runner) rememberedIdentity(ctx context.Context, j *job) (identity, bool) {
	const maxLogs = 3 // each is a call, and only a failed run has no report
	pod, logs := j.Pod, 0
	for _, earlier := range slices.Backward(pod.Spec.EphemeralContainers) {
		ended := pod.StatusOf(earlier.Name).State.Terminated
		ours := strings.HasPrefix(earlier.Name, namePrefix) && slices.Contains(earlier.Env, manifest.EnvVar{Name: containerVariable, Value: j.app})
		// The times are RFC 3339 in UTC, so they compare as text.
		if !ours || ended == nil || ended.StartedAt < pod.StatusOf(j.app).State.Running.StartedAt {
			continue
		}
		log, _ := j.client.Output(ctx, "logs", j.String(), "--container="+earlier.Name) // it may have been collected
		report, _ := reportfile.Parse([]byte(log))
		if id, known := seenIdentity(report.Measurements.App); known && report.Measurements.Request.PID == r.PID {
			return id, true
		}
		if logs++; logs == maxLogs {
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
		{Name: container.Name, Image: container.Image, Command: container.Command, Args: container.Args, SecurityContext: container.SecurityContext},
	})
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
