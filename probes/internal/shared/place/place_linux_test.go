package place

import (
	"testing"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
)

func TestPodOfHostname(t *testing.T) {
	for hostname, want := range map[string]string{
		"web-0": "web-0", "web.v2": "web.v2", "a.svc.b": "a.svc.b",
		"db-0.db.shop.svc.cluster.local": "db-0", "db.v2-0.db.shop.svc.cluster.local": "db.v2-0",
	} {
		if got := podOfHostname(hostname); got != want {
			t.Errorf("%s: got %s, want %s", hostname, got, want)
		}
	}
}

func TestAccessNeeded(t *testing.T) {
	as := func(uid, gid int, caps uint64) procfs.Status {
		return procfs.Status{
			UID: procfs.IDs{Real: uid, Effective: uid, Saved: uid}, GID: procfs.IDs{Real: gid, Effective: gid, Saved: gid},
			PermittedCaps: caps, EffectiveCaps: caps,
		}
	}
	const crio = 0x5fb
	root, user := as(0, 0, defaultCapabilities), as(65532, 65532, 0)
	for name, test := range map[string]struct {
		app, denied procfs.Status
		want        record.Access
	}{
		"a user":                         {as(1000, 2000, 0), user, record.AccessSameIDs},
		"a user, closed to root":         {as(1000, 0, 0), root, record.AccessSameIDs},
		"a user with a file capability":  {as(1000, 2000, 1<<unix.CAP_NET_BIND_SERVICE), user, record.AccessPtrace},
		"root":                           {root, user, record.AccessRoot},
		"root, closed to another group":  {root, as(0, 5, defaultCapabilities), record.AccessRoot},
		"root, closed to powerless root": {root, as(0, 0, 0), record.AccessRoot},
		"root, closed to its equal":      {root, root, record.AccessPtrace},
		"root with more than CRI-O's":    {as(0, 0, crio|1<<unix.CAP_NET_RAW), as(0, 0, crio), record.AccessPtrace},
	} {
		if got := accessNeeded(test.app, true, isRootLike(test.denied, test.app)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
