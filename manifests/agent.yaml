apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: muster-agent
  namespace: muster-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: muster-agent
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster-agent
    spec:
      serviceAccountName: muster-agent
      priorityClassName: system-node-critical
      # NVIDIA's runtime puts nvidia-smi into the container. The GPU operator makes this class, and sets the label.
      runtimeClassName: nvidia
      nodeSelector:
        kubernetes.io/os: linux
        nvidia.com/gpu.present: "true"
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: agent
          image: muster
          args: [agent]
          env:
            - name: MUSTER_NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}  # it sees every card, and takes none
          resources:
            requests: {cpu: 10m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
