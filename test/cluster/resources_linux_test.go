package cluster

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// A shortage is a pod, what its own log must show, and what one check must say of it.
type shortage struct {
	name, command string
	volume        string // that of /data; an emptyDir if empty
	limits        string
	// iops limits the app's reads and writes on a volume with a device of its own.
	iops        int
	witness     string
	id, subject string
	cause       report.Cause // none for a healthy twin
}

func TestResourcesInRealPods(t *testing.T) {
	t.Parallel()
	const inMemory = "emptyDir: {medium: Memory, sizeLimit: 8Mi}"
	c := testlab.NewCluster(t)
	image := c.ImageWith(t, "./test/testdata/hungryapp")
	for i, s := range []shortage{
		{name: "full", command: "hungryapp append 1024", volume: inMemory, witness: "no space left", id: "app.disk-space", subject: "/data", cause: report.CauseDiskFull},
		{name: "roomy", command: "hungryapp append 1", volume: inMemory, witness: "fine", id: "app.disk-space"},
		{name: "slow-disk", command: "hungryapp sync 40", iops: 10, witness: "slow", id: "app.disk-wait", subject: "/data", cause: report.CauseDiskSlow},
		{name: "no-disk", command: "hungryapp sync 40", volume: inMemory, witness: "fine", id: "app.disk-wait"},
		{name: "thrashing", command: "hungryapp read 96", iops: 1000, limits: "memory: 48Mi", witness: "slow", id: "app.paging", cause: report.CauseMemoryThrash},
		{name: "cached", command: "hungryapp read 8", limits: "memory: 96Mi", witness: "fine", id: "app.paging"},
		{name: "full-heap", command: "GOMEMLIMIT=16MiB exec hungryapp keep 32", limits: "cpu: 100m", witness: "slow", id: "app.gc", subject: "go", cause: report.CauseGC},
		{name: "free-heap", command: "GOMEMLIMIT=512MiB exec hungryapp keep 8", limits: "cpu: 100m", witness: "fine", id: "app.gc", subject: "go"},
		{name: "forks", command: "ulimit -u 200; exec hungryapp spawn 300", witness: "temporarily unavailable", id: "app.process-limit", cause: report.CauseProcessLimit},
		{name: "few-forks", command: "ulimit -u 200; exec hungryapp spawn 3", witness: "fine", id: "app.process-limit"},
	} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			// RLIMIT_NPROC counts all that a UID runs on the node, so each pod has its own.
			s.run(t, c, image, fmt.Sprintf(`"securityContext": {"runAsUser": %d, "runAsGroup": 2000}`, 61000+i))
		})
	}
}

func (s shortage) run(t *testing.T, c *testlab.Cluster, image, user string) {
	var disk string
	if s.iops > 0 {
		disk = newDisk(t, c)
		s.volume = "hostPath: {path: " + disk + "}"
	}
	c.StartApps(t, testlab.App{
		Name: s.name, Image: image, Command: []string{"sh", "-c", s.command},
		Spec:      "volumes: [{name: data, " + cmp.Or(s.volume, "emptyDir: {}") + "}]",
		Container: "{volumeMounts: [{name: data, mountPath: /data}], resources: {limits: {" + s.limits + "}}, " + user + "}",
	})
	if disk != "" {
		limitDisk(t, c, s.name, disk, s.iops)
	}
	testlab.Eventually(t, "the app to log "+s.witness, func() bool { return strings.Contains(c.Log(t, s.name, "app"), s.witness) })

	debug := testlab.Debug{Pod: s.name, Target: "app", Profile: "baseline", Custom: "{" + user + "}", Args: []string{"app", "-d", "6s", "-o", "json"}}
	got := verdict.Parse(t, c.Debug(t, debug).Stdout)
	subject := cmp.Or(s.subject, "app")
	if s.cause == "" {
		got.Want(t, s.id, subject, report.OK, report.Info)
		return
	}
	result := got.Want(t, s.id, subject, report.Critical, report.Warning)
	got.WantDiagnosis(t, s.cause, s.subject)
	t.Log(result.Summary, result.Evidence)
}

// newDisk mounts a file system with a device of its own on the node, and gives its folder.
func newDisk(t *testing.T, c *testlab.Cluster) string {
	dir := strings.TrimSpace(c.OnNode(t, "mktemp", "-d", "-p", "/var/tmp"))
	c.OnNode(t, "sh", "-ec", `cd "$0"; truncate -s 160M disk; mkfs.ext4 -q disk; mkdir mount; mount -o loop disk mount; chmod 777 mount`, dir)
	t.Cleanup(func() { c.OnNode(t, "sh", "-ec", `umount -l "$0/mount"; rm -r "$0"`, dir) })
	return dir + "/mount"
}

// limitDisk does to a container what a cloud's disk does to its node.
func limitDisk(t *testing.T, c *testlab.Cluster, pod, disk string, iops int) {
	const script = `device=$(mountpoint -d "$1")
		if [ -d /sys/fs/cgroup/blkio ]; then
			cd "$(find /sys/fs/cgroup/blkio -type d -name "*$0*" 2>/dev/null | head -1)"
			echo "$device $2" >blkio.throttle.read_iops_device
			echo "$device $2" >blkio.throttle.write_iops_device
		else
			echo "$device riops=$2 wiops=$2" >"$(find /sys/fs/cgroup -type d -name "*$0*" 2>/dev/null | head -1)/io.max"
		fi`
	_, id, _ := strings.Cut(c.Kubectl(t, "get", "pod", pod, "-o", "jsonpath={.status.containerStatuses[0].containerID}"), "://")
	c.OnNode(t, "sh", "-ec", script, id, disk, fmt.Sprint(iops))
}
