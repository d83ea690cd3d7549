apiVersion: apps/v1
kind: Deployment
metadata: { name: couponry-admin }
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: couponry-admin }
  template:
    metadata:
      labels: { app.kubernetes.io/name: couponry-admin }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: couponry-admin }
      containers:
        - name: couponry
          command: [couponry-admin]
          ports:
            - { name: http, containerPort: 8081 }
          volumeMounts:
            - { name: uploads, mountPath: /tmp }
          readinessProbe:
            httpGet: { path: /readyz, port: ops }
            timeoutSeconds: 3
          resources:
            requests: { cpu: 100m, memory: 256Mi, ephemeral-storage: 4Gi }
            limits: { cpu: "2", memory: 1Gi }
      volumes:
        - { name: uploads, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata: { name: couponry-admin }
spec:
  selector: { app.kubernetes.io/name: couponry-admin }
  ports:
    - { name: http, port: 8081, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: couponry-admin }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: couponry-admin }
