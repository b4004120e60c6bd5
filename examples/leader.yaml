# A driver that creates two executors once it runs. It starts only when there is room for all three.
apiVersion: v1
kind: Pod
metadata:
  name: etl-driver
  annotations:
    muster.sched/group: etl
    muster.sched/group-size: "3"
    muster.sched/expect: "[{count: 2, requests: {cpu: 4, nvidia.com/gpu: 1}}]"
    muster.sched/expect-timeout: 5m
spec:
  schedulerName: muster
  containers:
    - name: driver
      image: busybox
      command: [sleep, infinity]
      resources:
        requests: {cpu: "1"}
