# Three members share one channel, which is granted once and freed with its last holder.
apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  capacity: {cpu: "32", memory: 256Gi, pods: "110"}
---
apiVersion: muster.sched/v1alpha1
kind: DevicePool
metadata: {name: fabric}
spec:
  driver: fabric.example.com
  devices:
  - {name: channel-0}
---
apiVersion: batch/v1
kind: Job
metadata: {name: ring}
spec:
  parallelism: 3
  completions: 3
  template:
    metadata:
      annotations:
        muster.sched/group: ring
        muster.sched/group-size: "3"
        muster.sched/claims: |
          - {name: channel, driver: fabric.example.com, scope: group}
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
      - {name: main, image: busybox, command: [sleep, "60"]}
