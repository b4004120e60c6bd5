# No pool and no claim: the pod asks the device plugin for a card, on a node whose labels say that it is large enough.
apiVersion: v1
kind: Node
metadata:
  name: small
  labels:
    nvidia.com/gpu.product: Tesla-T4
    nvidia.com/gpu.count: "1"
    nvidia.com/gpu.memory: "15360"
status:
  capacity: {cpu: "32", memory: 256Gi, pods: "110", nvidia.com/gpu: "1"}
---
apiVersion: v1
kind: Node
metadata:
  name: large
  labels:
    nvidia.com/gpu.product: NVIDIA-A100-SXM4-40GB
    nvidia.com/gpu.count: "4"
    nvidia.com/gpu.memory: "40960"
status:
  capacity: {cpu: "32", memory: 256Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Pod
metadata:
  name: train
  annotations:
    muster.sched/gpu-selector: device.memory >= quantity("32Gi")
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - name: main
    image: busybox
    command: [sleep, "60"]
    resources:
      limits: {nvidia.com/gpu: "1"}
