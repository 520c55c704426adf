apiVersion: v1
kind: Service
metadata:
  name: pfws
  labels:
    app.kubernetes.io/name: pfws
spec:
  selector:
    app.kubernetes.io/name: pfws
  ports:
    - {name: http, port: 8000, targetPort: http}
