# The fewest whole cards, and at most four, that have 100Gi together.
apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  capacity: {cpu: "32", memory: 256Gi, pods: "110"}
---
apiVersion: muster.sched/v1alpha1
kind: DevicePool
metadata: {name: n1-gpus}
spec:
  driver: gpu.nvidia.com
  nodeName: n1
  devices:
  - {name: gpu-0, attributes: {index: 0}, capacity: {memory: 24Gi}}
  - {name: gpu-1, attributes: {index: 1}, capacity: {memory: 24Gi}}
  - {name: gpu-2, attributes: {index: 2}, capacity: {memory: 24Gi}}
  - {name: gpu-3, attributes: {index: 3}, capacity: {memory: 80Gi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: model
  annotations:
    muster.sched/claims: |
      - {name: gpus, class: gpu, maxCount: 4, total: {memory: 100Gi}}
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - {name: main, image: busybox, command: [sleep, "60"]}
