// Package debugprofile picks the profile of kubectl debug, and the IDs to run as, for the access
// that a run needs. The plugin and the commands that a report suggests both follow it.
package debugprofile

// imageUser is the USER of podtriage's image.
const imageUser = 65532

// Name is a value of kubectl debug's --profile.
type Name string

// The profiles that podtriage uses.
const (
	Restricted Name = "restricted"
	Baseline   Name = "baseline"
	General    Name = "general"  // adds SYS_PTRACE
	NetAdmin   Name = "netadmin" // adds NET_ADMIN and NET_RAW
	SysAdmin   Name = "sysadmin" // privileged
)

// Need is what it takes to read an app. Its values are those of record.Access, which this package may not import.
type Need string

// Any other need takes root with SYS_PTRACE.
const (
	sameIDs Need = "same-ids"
	root    Need = "root"
)

// User is who a debug container runs as.
type User struct{ UID, GID int64 }

// Profile is how a debug container runs.
type Profile struct {
	Name Name
	User *User // nil leaves it to the pod and the image
}

// Least is the profile that every Pod Security level admits. If the container would inherit root from the pod it names
// another user, since the kubelet starts no restricted container as root.
func Least(inheritsRoot bool) Profile {
	if inheritsRoot {
		return Profile{Restricted, &User{imageUser, imageUser}}
	}
	return Profile{Name: Restricted}
}

// ForApp is the least privileged profile that can read an app that runs as this user.
func ForApp(needs Need, app User) Profile {
	switch needs {
	case sameIDs:
		return Profile{Restricted, &app}
	case root:
		return Profile{Baseline, &User{GID: app.GID}}
	}
	return Profile{General, &User{}}
}

// ForConfinedApp is the profile for an app that AppArmor or SELinux hides even from root with SYS_PTRACE.
func ForConfinedApp() Profile { return Profile{SysAdmin, &User{}} }

// ForNATRules is the profile that reads a node's NAT rules. Unlike the other node profiles, it does not mount the node's files.
func ForNATRules() Profile { return Profile{NetAdmin, &User{}} }

// AllowedAt reports whether a Pod Security level admits the profile. An empty level admits all.
func (n Name) AllowedAt(level string) bool {
	switch level {
	case "restricted":
		return n == Restricted
	case "baseline":
		return n == Restricted || n == Baseline
	}
	return true
}
