# Two pods share one card by memory. Each share is rounded up to the block size, here to 10Gi.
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
  - {name: gpu-0, capacity: {memory: 24Gi}, blockSize: {memory: 1Gi}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: serve}
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        muster.sched/group: serve
        muster.sched/group-size: "2"
        muster.sched/claims: |
          - {name: gpu, class: gpu, each: {memory: 10000Mi}}
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
      - {name: main, image: busybox, command: [sleep, "60"]}
