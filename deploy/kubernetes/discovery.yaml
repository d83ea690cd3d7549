apiVersion: apps/v1
kind: Deployment
metadata: { name: couponry-discovery }
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: couponry-discovery }
  template:
    metadata:
      labels: { app.kubernetes.io/name: couponry-discovery }
    spec:
      containers:
        - name: couponry
          command: [couponry-discovery]
          env:
            - { name: COUPONRY_DISCOVERY__LISTEN, value: "0.0.0.0:8083" }
            - { name: COUPONRY_DISCOVERY__ENGINE_URL, value: "http://couponry-engine:8080" }
          ports:
            - { name: http, containerPort: 8083 }
          # Not /readyz: without the database, it can still show shops and their offers.
          readinessProbe:
            httpGet: { path: /healthz, port: ops }
            timeoutSeconds: 3
          resources:
            requests: { cpu: 250m, memory: 384Mi }
            limits: { cpu: "2", memory: 1Gi }
---
apiVersion: v1
kind: Service
metadata: { name: couponry-discovery }
spec:
  selector: { app.kubernetes.io/name: couponry-discovery }
  ports:
    - { name: http, port: 8083, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: couponry-discovery }
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: couponry-discovery }
