apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: systemd
runtimeRequestTimeout: 5m

# Only pods that ask for this node get it.
registerWithTaints:
  - { key: emulated, effect: NoSchedule }

# Nothing outside the lab's network can reach the kubelet.
authentication:
  anonymous: { enabled: true }
  webhook: { enabled: false }
authorization: { mode: AlwaysAllow }

clusterDNS: [10.200.0.1]
clusterDomain: cluster.local
resolvConf: ""
