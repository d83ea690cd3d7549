# What the deployments share. Its values override theirs, so it has none that differ between them.
apiVersion: apps/v1
kind: Deployment
metadata: { name: any }
spec:
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/part-of: couponry }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause below, and up to 28 seconds to stop.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: couponry
          image: couponry
          envFrom:
            - configMapRef: { name: couponry }
            - secretRef: { name: couponry }
          ports:
            - { name: ops, containerPort: 8082 }
          # It listens once it has migrated the database.
          startupProbe:
            httpGet: { path: /readyz, port: ops }
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: ops }
            timeoutSeconds: 3
          lifecycle:
            # SIGTERM closes the listener at once, so the load balancers must first have heard that the pod is going.
            preStop:
              exec: { command: [sleep, "5"] }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
