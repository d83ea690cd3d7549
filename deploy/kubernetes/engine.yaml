apiVersion: apps/v1
kind: Deployment
metadata: { name: couponry-engine }
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: couponry-engine }
  template:
    metadata:
      labels: { app.kubernetes.io/name: couponry-engine }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: couponry-engine }
      containers:
        - name: couponry
          command: [couponry-engine]
          ports:
            - { name: http, containerPort: 8080 }
          # Not /readyz: every engine would leave at once without the database, though all can still answer lookups.
          readinessProbe:
            httpGet: { path: /healthz, port: ops }
            timeoutSeconds: 3
          resources:
            requests: { cpu: 500m, memory: 384Mi }
            limits: { cpu: "2", memory: 768Mi }
---
apiVersion: v1
kind: Service
metadata: { name: couponry-engine }
spec:
  selector: { app.kubernetes.io/name: couponry-engine }
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: couponry-engine }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: couponry-engine }
