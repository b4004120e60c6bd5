# A GPU and two virtual functions, all on one NUMA node, with the functions on different ports.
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
  - {name: gpu-0, attributes: {numa: 0}}
  - {name: gpu-1, attributes: {numa: 1}}
---
apiVersion: muster.sched/v1alpha1
kind: DevicePool
metadata: {name: n1-nics}
spec:
  driver: nic.example.com
  nodeName: n1
  devices:
  - {name: vf-0, attributes: {numa: 0, port: eth0}}
  - {name: vf-1, attributes: {numa: 0, port: eth0}}
  - {name: vf-2, attributes: {numa: 1, port: eth1}}
  - {name: vf-3, attributes: {numa: 1, port: eth2}}
---
apiVersion: v1
kind: Pod
metadata:
  name: rdma
  annotations:
    muster.sched/match-attributes: numa
    muster.sched/claims: |
      - {name: gpu, class: gpu}
      - {name: nics, driver: nic.example.com, count: 2, distinctAttributes: [port]}
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - {name: main, image: busybox, command: [sleep, "60"]}
