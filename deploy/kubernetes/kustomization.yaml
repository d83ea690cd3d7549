# The four services, for a PostgreSQL, Redis and Kafka that you run. docs/running/install.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [engine.yaml, admin.yaml, distribution.yaml, discovery.yaml]

patches:
  - path: every-deployment.yaml
    target: { kind: Deployment }

images:
  - { name: couponry, newTag: 0.3.0 }

configMapGenerator:
  - name: couponry
    literals:
      - COUPONRY_LOG__FORMAT=json
      # A pod that is stopping still has its connections, so a rollout can have sixteen. Each with these and one more, they fit in
      # the 97 that PostgreSQL allows by default. Raise both together.
      - COUPONRY_DATABASE__MAX_CONNECTIONS=5
      # The services are reached through an ingress, at one of a cluster's usual addresses. Narrow this to its pods' if you can.
      - COUPONRY_ENGINE__TRUSTED_PROXIES=100.64.0.0/10,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,fc00::/7
