# A KServe runtime for ONNX models, and a service that uses it. Replace the image and the storageUri with your own.
# The storage holds NAME.onnx, NAME/model.onnx or NAME/VERSION/model.onnx, and is served as /v2/models/NAME.
apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: tensord
spec:
  annotations:
    prometheus.kserve.io/port: "9654"
    prometheus.kserve.io/path: /metrics
  supportedModelFormats:
    - {name: onnx, version: "1"}
  protocolVersions: [v2]
  containers:
    - name: kserve-container
      image: tensord:0.2.0
      args:
        - --listen=http://0.0.0.0:8080
        # Whoever passes the gateway can also replace a model. To prevent that, give --read-token-file instead.
        - --no-auth
        - --model-dir=/mnt/models
        - --http=0.0.0.0:9654
        - --log-format=json
      ports:
        - {containerPort: 8080, protocol: TCP}
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
      resources: # the daemon takes its number of workers and its memory budget from the limits
        requests: {cpu: "2", memory: 4Gi}
        limits: {cpu: "2", memory: 4Gi}
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
---
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: embed
spec:
  predictor:
    model:
      modelFormat: {name: onnx}
      runtime: tensord
      protocolVersion: v2
      storageUri: pvc://models/
