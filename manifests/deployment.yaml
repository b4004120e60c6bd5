apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster
  namespace: muster-system
spec:
  # Reservations live in one Muster's memory, so two must never run at once.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: muster
  template:
    metadata:
      labels:
        app.kubernetes.io/name: muster
    spec:
      serviceAccountName: muster
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: kube-scheduler
          image: registry.k8s.io/kube-scheduler
          command:
            - kube-scheduler
            - --config=/etc/muster/kube-scheduler.yaml
          ports:
            - {name: scheduler, containerPort: 10259}
          livenessProbe:
            httpGet: {path: /livez, port: scheduler, scheme: HTTPS}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: scheduler, scheme: HTTPS}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 200m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/muster, readOnly: true}
        - name: muster
          image: muster
          args:
            - serve
            - --listen=127.0.0.1:8888  # `bind` can place any pod, so only this pod may reach the verbs
            - --status-listen=0.0.0.0:8889
          ports:
            - {name: status, containerPort: 8889}
          startupProbe:
            httpGet: {path: /healthz, port: status}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: status}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: status}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      volumes:
        - name: config
          configMap:
            name: muster-scheduler-config
