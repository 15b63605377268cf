package place

import (
	"strings"

	"podtriage/internal/manifest"
	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
)

// HasOurUID compares a pod's UID with ours, if both are known. A static pod's folder is named by
// a hash with no dashes, and not by its UID.
func HasOurUID(pod *manifest.Pod) (same, known bool) {
	uid := procfs.Default.Self().Container().PodUID
	return uid == pod.Metadata.UID, strings.Contains(uid, "-") && pod.Metadata.UID != ""
}

// IsThisPod reports whether the pod file describes the pod that we run in. It prefers the UID, as a StatefulSet's pods
// reuse their names.
func IsThisPod(pod *manifest.Pod, place record.Place) bool {
	if pod == nil || !place.InPod {
		return false
	}
	if same, known := HasOurUID(pod); known {
		return same
	}
	m := pod.Metadata
	return m.Name != "" && m.Name == place.Pod && (m.Namespace == "" || place.Namespace == "" || m.Namespace == place.Namespace)
}
