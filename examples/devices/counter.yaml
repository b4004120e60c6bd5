# Licence seats that every node can reach. One server gives all of a pod's seats, so the small one cannot help.
apiVersion: v1
kind: Node
metadata: {name: n1}
status:
  capacity: {cpu: "32", memory: 256Gi, pods: "110"}
---
apiVersion: muster.sched/v1alpha1
kind: DevicePool
metadata: {name: licences}
spec:
  driver: licence.example.com
  devices:
  - {name: server-a, capacity: {seats: 3}, shareOnly: true}
  - {name: server-b, capacity: {seats: 40}, shareOnly: true}
---
apiVersion: batch/v1
kind: Job
metadata: {name: solver}
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        muster.sched/group: solver
        muster.sched/group-size: "2"
        muster.sched/claims: |
          - {name: licence, driver: licence.example.com, each: {seats: 4}}
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
      - {name: main, image: busybox, command: [sleep, "60"]}
