apiVersion: apps/v1
kind: Deployment
metadata:
  name: muster
  namespace: muster-system
spec:
  replicas: 2  # the Muster beside the leading kube-scheduler is the active one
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
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: muster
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
          # These two probe Muster. A kube-scheduler whose Muster is dead would otherwise keep the Lease.
          startupProbe:
            httpGet: {path: /readyz, port: 8889}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: 8889}
            periodSeconds: 2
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
            - --lease=muster-system/muster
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
