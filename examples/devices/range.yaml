# At least two cards, and as many more as are free on the node, up to eight.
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
---
apiVersion: v1
kind: Pod
metadata:
  name: elastic
  annotations:
    muster.sched/claims: |
      - {name: gpus, class: gpu, count: 2, maxCount: 8}
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - {name: main, image: busybox, command: [sleep, "60"]}
