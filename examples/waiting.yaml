# A group that needs a whole rack, when each rack has a tenant: muster explain train examples/waiting.yaml
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-1, labels: {rack: r1, topology.kubernetes.io/zone: a}}
    status: &eight-gpus {allocatable: {cpu: "64", nvidia.com/gpu: "8"}}
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-2, labels: {rack: r1, topology.kubernetes.io/zone: a}}
    status: *eight-gpus
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-3, labels: {rack: r2, topology.kubernetes.io/zone: a}}
    status: *eight-gpus
  - apiVersion: v1
    kind: Node
    metadata: {name: gpu-4, labels: {rack: r2, topology.kubernetes.io/zone: a}}
    status: *eight-gpus
  - apiVersion: v1
    kind: Pod
    metadata: {name: notebook}
    spec:
      nodeName: gpu-2
      containers: [{name: main, image: busybox, resources: {limits: {nvidia.com/gpu: 1}}}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: finetune}
    spec:
      nodeName: gpu-4
      containers: [{name: main, image: busybox, resources: {limits: {nvidia.com/gpu: 4}}}]
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: train}
    spec:
      parallelism: 2
      template:
        metadata:
          annotations: {muster.sched/group: train, muster.sched/group-size: "2", muster.sched/topology-required: rack}
        spec:
          schedulerName: muster
          restartPolicy: Never
          containers: [{name: main, image: busybox, resources: {limits: {nvidia.com/gpu: 8}}}]
