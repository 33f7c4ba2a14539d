# The daemon as a native sidecar (Kubernetes 1.29 or later): it is ready before the application starts, and
# stops after it. They share a socket and memory. Replace both images with your own.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: application
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: application}
  template:
    metadata:
      labels: {app.kubernetes.io/name: application}
    spec:
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532 # the group of the socket and the shared memory, in both containers
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: tensord
          image: tensord:0.2.0
          restartPolicy: Always
          args:
            - --listen=unix:/run/tensord/tensord.sock
            - --socket-mode=0660
            - --shm-dir=/run/tensord
            - --http=0.0.0.0:9654
            - --log-format=json
          ports:
            - {name: metrics, containerPort: 9654}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            failureThreshold: 3600 # an hour for --preload
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources: # the daemon takes its number of workers and its memory budget from the limits
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tensord, mountPath: /run/tensord}
      containers:
        - name: application
          image: application:1.0.0
          env:
            - {name: TENSORD_ADDRESS, value: "unix:/run/tensord/tensord.sock"}
          resources: # shared memory counts against the container that allocates it
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tensord, mountPath: /run/tensord}
      volumes:
        - name: tensord
          emptyDir: {medium: Memory, sizeLimit: 1Gi}
