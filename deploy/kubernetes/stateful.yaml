# One daemon at tensord-data:7654 whose tables and models outlive its pod. Replace the image with your own, and first:
#   kubectl create secret generic tensord --from-literal=token="$(openssl rand -hex 32)"
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tensord-data
spec:
  serviceName: tensord-data
  replicas: 1 # each replica would have a store of its own
  selector:
    matchLabels: {app.kubernetes.io/name: tensord-data}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tensord-data}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tensord
          image: tensord:0.2.0
          args:
            - --listen=0.0.0.0:7654
            - --token-file=/etc/tensord/token
            - --data-dir=/var/lib/tensord/data
            - --http=0.0.0.0:9654
            - --log-format=json
          ports:
            - {name: rpc, containerPort: 7654}
            - {name: metrics, containerPort: 9654}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            failureThreshold: 3600 # an hour to read the store
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: token, mountPath: /etc/tensord, readOnly: true}
            - {name: data, mountPath: /var/lib/tensord}
      volumes:
        - name: token
          secret: {secretName: tensord, defaultMode: 288} # 0440
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce] # a block device, not a network file system
        resources:
          requests: {storage: 16Gi} # twice the memory, for the log of a large write
---
apiVersion: v1
kind: Service
metadata:
  name: tensord-data
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: tensord-data}
  ports:
    - {name: rpc, port: 7654, targetPort: rpc}
