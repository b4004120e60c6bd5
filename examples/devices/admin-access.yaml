# A monitor sees every card, also the one in use, and occupies none. Its namespace must allow that.
apiVersion: v1
kind: Namespace
metadata:
  name: monitoring
  labels: {resource.kubernetes.io/admin-access: "true"}
---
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
---
apiVersion: v1
kind: Pod
metadata:
  name: train
  annotations:
    muster.sched/claims: |
      - {name: gpu, class: gpu}
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - {name: main, image: busybox, command: [sleep, "60"]}
---
apiVersion: v1
kind: Pod
metadata:
  name: monitor
  namespace: monitoring
  annotations:
    muster.sched/claims: |
      - {name: all, class: gpu, adminAccess: true}
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - {name: main, image: busybox, command: [sleep, "60"]}
