# Draining nodes must not take every replica at once, which would be an outage.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pfws
  labels:
    app.kubernetes.io/name: pfws
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: pfws
