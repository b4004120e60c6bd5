# A FLARE intent, and three nodes. The American one is cheapest, but the intent wants the EU.
intent:
  objective: Cost_Minimization
  workload:
    type: batch
    name: finetune
    resources:
      cpu: "8"
      memory: 32Gi
      gpu: {model: nvidia-a100, count: 2, memory_min: 40Gi}
  constraints:
    location: EU
    max_hourly_cost: 5 EUR
    deadline: "2030-01-31T12:00:00Z"
---
apiVersion: v1
kind: Node
metadata:
  name: dublin
  annotations:
    gpu.fluidos.eu/model: nvidia-a100
    gpu.fluidos.eu/count: "4"
    gpu.fluidos.eu/memory-per-gpu: 40Gi
    location.fluidos.eu/region: eu-west-1
    cost.fluidos.eu/hourly-rate: "8"
    cost.fluidos.eu/currency: EUR
status:
  allocatable: {cpu: "64", memory: 512Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: frankfurt
  annotations:
    gpu.fluidos.eu/model: nvidia-a100
    gpu.fluidos.eu/count: "4"
    gpu.fluidos.eu/memory-per-gpu: 40Gi
    location.fluidos.eu/region: eu-central-1
    cost.fluidos.eu/hourly-rate: "6"
    cost.fluidos.eu/currency: EUR
status:
  allocatable: {cpu: "64", memory: 512Gi}
---
apiVersion: v1
kind: Node
metadata:
  name: virginia
  annotations:
    gpu.fluidos.eu/model: nvidia-a100
    gpu.fluidos.eu/count: "4"
    gpu.fluidos.eu/memory-per-gpu: 40Gi
    location.fluidos.eu/region: us-east-1
    cost.fluidos.eu/hourly-rate: "4"
    cost.fluidos.eu/currency: EUR
status:
  allocatable: {cpu: "64", memory: 512Gi}
