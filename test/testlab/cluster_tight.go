//go:build linux

package testlab

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TightLimit is the memory limit of a [Cluster.TightApp], in bytes.
const TightLimit = 64 << 20

// TightApp is a healthy server whose pod is filled until so many MiB are free. The kind of memory is
// "anonymous", "shared" or "cache". It is ready once it has filled the pod.
func (c *Cluster) TightApp(t testing.TB, name, kind string, freeMiB int) App {
	t.Helper()
	return App{
		Name: name, Image: c.ImageWith(t, "./test/testdata/tightapp"), Command: []string{"tightapp", kind, strconv.Itoa(freeMiB)},
		Spec: "volumes: [{name: cgroup, hostPath: {path: /sys/fs/cgroup}}, {name: data, emptyDir: {}}]\n",
		Container: fmt.Sprintf(`resources: {limits: {memory: %d}}
env: [{name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]
volumeMounts: [{name: cgroup, mountPath: /cgroup, readOnly: true}, {name: data, mountPath: /data}]
readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, timeoutSeconds: 30}
`, TightLimit),
	}
}

// WantUnharmed calls run while a client keeps asking a [Cluster.TightApp]. Every request must be
// answered, and the app must not restart. It returns the names of the pod's debug containers.
func (c *Cluster) WantUnharmed(t testing.TB, pod string, run func()) []string {
	t.Helper()
	c.WaitReady(t, pod)
	address := c.PodIP(t, pod) + ":8080"
	running, stop := context.WithCancel(t.Context())
	defer stop()
	failed := make(chan error, 1)
	go func() {
		var err error
		for last := false; err == nil && !last; time.Sleep(100 * time.Millisecond) {
			last = running.Err() != nil
			err = c.askTightApp(t.Context(), address)
		}
		failed <- err
	}()
	run()
	stop()
	if err := <-failed; err != nil {
		t.Errorf("a client of %s noticed: %v", pod, err)
	}
	const fields = "jsonpath={.status.containerStatuses[0].restartCount} {.spec.ephemeralContainers[*].name}"
	status := strings.Fields(c.Kubectl(t, "get", "pod", pod, "-o", fields))
	if status[0] != "0" {
		t.Errorf("%s has restarted %s times", pod, status[0])
	}
	return status[1:]
}

func (c *Cluster) askTightApp(ctx context.Context, address string) error {
	conn, err := c.Node.dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	answer, err := io.ReadAll(conn)
	if err == nil && string(answer) != "ok" {
		err = fmt.Errorf("it got %q", answer)
	}
	return err
}
