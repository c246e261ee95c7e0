# An idle pod on each node, for kubectl-nsprobe to run traces in.
# Whoever may exec into these pods is as good as root on every node.
apiVersion: v1
kind: Namespace
metadata:
  name: nsprobe
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nsprobe
  namespace: nsprobe
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nsprobe
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nsprobe
    spec:
      hostPID: true # to see other pods' processes
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: nsprobe
          image: localhost/nsprobe:latest # `make image`; push it and put its name here
          imagePullPolicy: IfNotPresent
          command: [sleep, infinity]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            appArmorProfile:
              type: Unconfined # the default profile forbids writing under /sys/kernel
            capabilities:
              drop: [ALL]
              add:
                - SYS_PTRACE # /proc/PID/root and /proc/PID/maps of other processes
                - DAC_READ_SEARCH # files that only the target's user may read
                - PERFMON # the perf engine, which spares the target's neighbours
          volumeMounts:
            - {name: tracefs, mountPath: /sys/kernel/tracing}
            - {name: notes, mountPath: /run/nsprobe}
            - {name: containers, mountPath: /run/containerd/runc, readOnly: true}
      volumes:
        - name: tracefs
          hostPath: {path: /sys/kernel/tracing, type: Directory}
        - name: notes # outlives the pod, as added probes do
          hostPath: {path: /run/nsprobe, type: DirectoryOrCreate}
        - name: containers # containerd's; other runtimes' state is read under /proc/1/root
          hostPath: {path: /run/containerd/runc, type: DirectoryOrCreate}
