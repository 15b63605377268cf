apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      checksum/config: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
      prometheus.io/port: "9090"
      prometheus.io/scrape: "true"
    creationTimestamp: "2026-12-25T06:33:54Z"
    generateName: checkout-77bd99db5b-
    generation: 1
    labels:
      app.kubernetes.io/instance: shop
      app.kubernetes.io/name: checkout
      app.kubernetes.io/version: 1.4.2
      pod-template-hash: 77bd99db5b
      team: payments
    name: checkout-77bd99db5b-lsvqh
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: checkout-77bd99db5b
      uid: dfc2f1cc-ce39-4ecf-9c94-bc3693f91106
    resourceVersion: "11943"
    uid: d0c82e62-0845-4a1c-ba06-7ab03a6d1fbf
  spec:
    containers:
    - env:
      - name: LOG_LEVEL
        value: info
      - name: DB_URL
        value: postgres://db:5432/shop
      - name: POD_IP
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: status.podIP
      - name: WORKERS
        value: "4"
      image: lab/busybox:latest
      imagePullPolicy: Never
      livenessProbe:
        exec:
          command:
          - sh
          - -c
          - test -d /tmp
        failureThreshold: 3
        periodSeconds: 10
        successThreshold: 1
        timeoutSeconds: 1
      name: app
      ports:
      - containerPort: 8080
        name: http
        protocol: TCP
      - containerPort: 9090
        name: metrics
        protocol: TCP
      readinessProbe:
        exec:
          command:
          - "true"
        failureThreshold: 3
        periodSeconds: 5
        successThreshold: 1
        timeoutSeconds: 1
      resources:
        limits:
          cpu: 200m
          memory: 64Mi
        requests:
          cpu: 10m
          memory: 16Mi
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop:
          - ALL
        runAsUser: 1000
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /tmp
        name: tmp
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-fpmv8
        readOnly: true
    - image: lab/busybox:latest
      imagePullPolicy: Never
      name: proxy
      resources:
        limits:
          memory: 32Mi
        requests:
          memory: 32Mi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-fpmv8
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node-0
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 1
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - emptyDir: {}
      name: tmp
    - name: kube-api-access-fpmv8
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T06:33:55Z"
      observedGeneration: 1
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T06:33:54Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T06:33:55Z"
      observedGeneration: 1
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T06:33:55Z"
      observedGeneration: 1
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-25T06:33:54Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - allocatedResources:
        cpu: 10m
        memory: 16Mi
      containerID: containerd://a6a93b22f3b3659b678e46d91355bd2695d5d6a48d2595d0aa49f2d6d69d84ed
      image: docker.io/lab/busybox:latest
      imageID: sha256:ed220fc1597d128ae1f324918427542df8c91173a32ffbc9029b90b3fe2120da
      lastState: {}
      name: app
      ready: true
      resources:
        limits:
          cpu: 200m
          memory: 64Mi
        requests:
          cpu: 10m
          memory: 16Mi
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-25T06:33:54Z"
      volumeMounts:
      - mountPath: /tmp
        name: tmp
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-fpmv8
        readOnly: true
        recursiveReadOnly: Disabled
    - allocatedResources:
        memory: 32Mi
      containerID: containerd://373b7f6943ea9bee942c03406eda5721ea237bc5a5242d657201cd0e94158228
      image: docker.io/lab/busybox:latest
      imageID: sha256:ed220fc1597d128ae1f324918427542df8c91173a32ffbc9029b90b3fe2120da
      lastState: {}
      name: proxy
      ready: true
      resources:
        limits:
          memory: 32Mi
        requests:
          memory: 32Mi
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-25T06:33:54Z"
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-fpmv8
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.200.0.1
    hostIPs:
    - ip: 10.200.0.1
    observedGeneration: 1
    phase: Running
    podIP: 10.244.0.40
    podIPs:
    - ip: 10.244.0.40
    qosClass: Burstable
    startTime: "2026-12-25T06:33:54Z"
kind: List
metadata:
  resourceVersion: ""
