# One A30, usable whole or as partitions that overlap. Each consumes the slices that it covers, so no two collide.
# The two small partitions go side by side, which leaves the other half for the large one.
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
  attributes: {model: nvidia-a30}
  counters: {slice-0: 1, slice-1: 1, slice-2: 1, slice-3: 1}
  devices:
  - name: gpu-0
    capacity: {memory: 24Gi}
    consumes: {slice-0: 1, slice-1: 1, slice-2: 1, slice-3: 1}
  - name: gpu-0-mig-2g.12gb-0
    attributes: {mig-profile: 2g.12gb}
    capacity: {memory: 12Gi}
    consumes: {slice-0: 1, slice-1: 1}
  - name: gpu-0-mig-2g.12gb-2
    attributes: {mig-profile: 2g.12gb}
    capacity: {memory: 12Gi}
    consumes: {slice-2: 1, slice-3: 1}
  - name: gpu-0-mig-1g.6gb-0
    attributes: {mig-profile: 1g.6gb}
    capacity: {memory: 6Gi}
    consumes: {slice-0: 1}
  - name: gpu-0-mig-1g.6gb-1
    attributes: {mig-profile: 1g.6gb}
    capacity: {memory: 6Gi}
    consumes: {slice-1: 1}
  - name: gpu-0-mig-1g.6gb-2
    attributes: {mig-profile: 1g.6gb}
    capacity: {memory: 6Gi}
    consumes: {slice-2: 1}
  - name: gpu-0-mig-1g.6gb-3
    attributes: {mig-profile: 1g.6gb}
    capacity: {memory: 6Gi}
    consumes: {slice-3: 1}
---
apiVersion: batch/v1
kind: Job
metadata: {name: small}
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        muster.sched/group: small
        muster.sched/group-size: "2"
        muster.sched/claims: |
          - {name: gpu, selector: 'device["mig-profile"] == "1g.6gb"'}
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
      - {name: main, image: busybox, command: [sleep, "60"]}
---
apiVersion: v1
kind: Pod
metadata:
  name: large
  annotations:
    muster.sched/claims: |
      - {name: gpu, selector: 'device["mig-profile"] == "2g.12gb"'}
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - {name: main, image: busybox, command: [sleep, "60"]}
