# For `muster inventory` and `muster export`: one node whose cards are claimed, and one where the device plugin chooses.
apiVersion: v1
kind: Node
metadata:
  name: n1
  labels: {nvidia.com/gpu.product: NVIDIA-L4, nvidia.com/gpu.count: "2", nvidia.com/gpu.memory: "23034"}
status:
  allocatable: {cpu: "32", memory: 128Gi, ephemeral-storage: 900Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: n2
  labels: {nvidia.com/gpu.product: Tesla-T4, nvidia.com/gpu.count: "4", nvidia.com/gpu.memory: "15360"}
status:
  allocatable: {cpu: "48", memory: 192Gi, ephemeral-storage: 900Gi, nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Pod
metadata:
  name: serve
  annotations:
    muster.sched/allocation: >-
      {"version": 1, "devices": [{"claim": "gpu", "driver": "gpu.nvidia.com", "pool": "n1/cards", "device": "gpu-1",
      "amounts": {"memory": "10Gi"}}]}
spec:
  nodeName: n1
  containers:
    - {name: main, image: busybox, resources: {requests: {cpu: "4", memory: 16Gi}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  nodeName: n2
  containers:
    - {name: main, image: busybox, resources: {limits: {cpu: "24", memory: 96Gi, nvidia.com/gpu: "3"}}}
