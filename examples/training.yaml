# A launcher and three workers that start together or not at all.
apiVersion: v1
kind: Pod
metadata:
  name: train-launcher
  annotations:
    muster.sched/group: train
    muster.sched/group-size: "4"
    muster.sched/required: "true"
spec:
  schedulerName: muster
  restartPolicy: Never
  containers:
  - name: launcher
    image: busybox
    command: [sleep, "60"]
    resources:
      requests: {cpu: "2"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train-worker
spec:
  parallelism: 3
  completions: 3
  template:
    metadata:
      annotations:
        muster.sched/group: train
        muster.sched/group-size: "4"
    spec:
      schedulerName: muster
      restartPolicy: Never
      containers:
      - name: worker
        image: busybox
        command: [sleep, "60"]
        resources:
          requests: {cpu: "16"}
          limits: {nvidia.com/gpu: "4"}
