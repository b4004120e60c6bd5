apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

# The generated name carries a hash of the file, so a change here restarts the scheduler.
configMapGenerator:
  - name: muster-scheduler-config
    namespace: muster-system
    files:
      - kube-scheduler.yaml
