apiVersion: apps/v1
kind: Deployment
metadata:
  name: pfws
  labels:
    app.kubernetes.io/name: pfws
spec:
  replicas: 2
  minReadySeconds: 5
  strategy:
    type: RollingUpdate
    rollingUpdate:
      # Some replica always serves, so there is no outage to void a window.
      maxUnavailable: 0
      # After a migration the old pods are of no use, so all the new ones start together.
      maxSurge: 100%
  selector:
    matchLabels:
      app.kubernetes.io/name: pfws
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pfws
    spec:
      # The sleep before the stop, 20 seconds for requests under way, and 10 to spare.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: pfws
      containers:
        - name: pfws
          image: pfws
          ports:
            - name: http
              containerPort: 8000
          env:
            # Not optional: without it, each pod would keep a SQLite database of its own.
            - name: PFWS_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: pfws, key: database-url}
            - name: PFWS_ADMIN_KEY
              valueFrom:
                secretKeyRef: {name: pfws, key: admin-key}
            - name: PFWS_WEBHOOK_URL
              valueFrom:
                secretKeyRef: {name: pfws, key: webhook-url, optional: true}
            - name: PFWS_WEBHOOK_SECRET
              valueFrom:
                secretKeyRef: {name: pfws, key: webhook-secret, optional: true}
          # The port opens only after any migration.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 600
          # It gives the database 2 seconds.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 2
          # It leaves the database out, since a restart would not bring that back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # SIGTERM closes the port at once, so first let every proxy stop sending here.
            preStop:
              sleep: {seconds: 10}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
