# Three daemons behind tensord:7654 (Kubernetes 1.30 or later). Replace the image with your own, and first:
#   kubectl create secret generic tensord --from-literal=token="$(openssl rand -hex 32)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tensord
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: tensord}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tensord}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 35 # the pause before the stop, 20 s of --drain-timeout, and some to spare
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tensord}
      containers:
        - name: tensord
          image: tensord:0.2.0
          args:
            - --listen=0.0.0.0:7654
            - --token-file=/etc/tensord/token
            - --http=0.0.0.0:9654
            - --log-format=json
          ports:
            - {name: rpc, containerPort: 7654}
            - {name: metrics, containerPort: 9654}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            failureThreshold: 3600 # an hour for --preload
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until every node has stopped sending new connections here
          resources: # the daemon takes its number of workers and its memory budget from the limits
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: token, mountPath: /etc/tensord, readOnly: true}
      volumes:
        - name: token
          secret: {secretName: tensord, defaultMode: 288} # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: tensord
spec:
  selector: {app.kubernetes.io/name: tensord}
  ports:
    - {name: rpc, port: 7654, targetPort: rpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tensord
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tensord}
