apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
podLogsDir: "@STATE@/pod-logs"
singleProcessOOMKill: true # the same on cgroup v1 and v2

# Nothing outside the lab's network can reach the kubelet.
authentication:
  anonymous: { enabled: true }
  webhook: { enabled: false }
authorization: { mode: AlwaysAllow }

clusterDNS: [10.200.0.1]
clusterDomain: cluster.local
resolvConf: ""

# The machine's swap, disk and memory are not the lab's business.
failSwapOn: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard: { nodefs.available: "0%", imagefs.available: "0%", memory.available: "0%" }
featureGates:
  KubeletInUserNamespace: true # carry on when a resource limit cannot be raised
