# Two replicas, on a Postgres of yours. See docs/reference/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
images:
  - name: pfws
    newName: registry.example.com/pfws  # where you pushed the image
    newTag: 0.2.0
