apiVersion: apps/v1
kind: Deployment
metadata: { name: couponry-distribution }
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: couponry-distribution }
  template:
    metadata:
      labels: { app.kubernetes.io/name: couponry-distribution }
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: couponry-distribution }
      containers:
        - name: couponry
          command: [couponry-distribution]
          readinessProbe:
            httpGet: { path: /readyz, port: ops }
            timeoutSeconds: 3
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { cpu: "2", memory: 512Mi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: couponry-distribution }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: couponry-distribution }
