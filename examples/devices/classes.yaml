# The class `large-gpu` stands for every class labelled size=large, so a pod need not know the vendors.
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
  driver: gpu.amd.com
  nodeName: n1
  devices:
  - {name: gpu-0, attributes: {index: 0}, capacity: {memory: 64Gi}}
  - {name: gpu-1, attributes: {index: 1}, capacity: {memory: 192Gi}}
---
apiVersion: muster.sched/v1alpha1
kind: ClaimClass
metadata:
  name: large-nvidia
  labels: {size: large}
spec:
  driver: gpu.nvidia.com
  selector: device.memory >= quantity("79Gi")
---
apiVersion: muster.sched/v1alpha1
kind: ClaimClass
metadata:
  name: large-amd
  labels: {size: large}
spec:
  driver: gpu.amd.com
  selector: device.memory >= quantity("128Gi")
---
apiVersion: muster.sched/v1alpha1
kind: ClaimClass
metadata: {name: large-gpu}
spec:
  classSelector:
    matchLabels: {size: large}
---
apiVersion: v1
kind: Pod
metadata:
  name: train
  annotations:
    muster.sched/claims: |
      - {name: gpu, class: large-gpu}
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - {name: main, image: busybox, command: [sleep, "60"]}
