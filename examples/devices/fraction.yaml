# Four pods take a quarter of a card each, whatever its size.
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
  - {name: gpu-0, attributes: {index: 0}, capacity: {memory: 16Gi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: notebook}
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      annotations:
        muster.sched/group: notebook
        muster.sched/group-size: "4"
        muster.sched/claims: |
          - {name: gpu, class: gpu, fraction: 0.25}
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
      - {name: main, image: busybox, command: [sleep, "60"]}
