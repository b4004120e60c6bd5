# One H100 if there is one, or else two A100s.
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
  attributes: {model: nvidia-a100}
  devices:
  - {name: gpu-0, attributes: {index: 0}, capacity: {memory: 40Gi}}
  - {name: gpu-1, attributes: {index: 1}, capacity: {memory: 40Gi}}
---
apiVersion: v1
kind: Pod
metadata:
  name: train
  annotations:
    muster.sched/claims: |
      - name: gpus
        class: gpu
        oneOf:
        - {selector: 'device.model == "nvidia-h100"'}
        - {selector: 'device.model == "nvidia-a100"', count: 2}
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - {name: main, image: busybox, command: [sleep, "60"]}
