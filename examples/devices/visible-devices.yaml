# NVIDIA's container runtime shows the container the cards that NVIDIA_VISIBLE_DEVICES names. Muster writes their UUIDs
# with the Binding, and the downward API hands them on. Do not also ask for nvidia.com/gpu.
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
  - name: gpu-0
    attributes: {uuid: GPU-00000000-0000-0000-0000-000000000000}
    capacity: {memory: 24Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: serve
  annotations:
    muster.sched/claims: |
      - {name: gpu, class: gpu, each: {memory: 8Gi}}
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - name: main
    image: busybox
    command: [printenv, NVIDIA_VISIBLE_DEVICES]
    env:
    - name: NVIDIA_VISIBLE_DEVICES
      valueFrom:
        fieldRef:
          fieldPath: metadata.annotations['muster.sched/visible-devices']
