# The official TF Serving on a stock export, which the claim tfcrpn-models holds in its folder
# tfcrpn/. See docs/serving.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: tfcrpn
data:
  monitoring.config: "prometheus_config { enable: true }"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tfcrpn
spec:
  selector:
    matchLabels: { app: tfcrpn }
  strategy:
    rollingUpdate: { maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: tfcrpn }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 45
      containers:
        - name: serving
          image: tensorflow/serving:2.21.0
          args:
            - --enable_grpc_healthcheck_service=true
            - --monitoring_config_file=/etc/tfcrpn/monitoring.config
            - --tensorflow_intra_op_parallelism=2 # the CPUs requested, not the node's
            - --tensorflow_inter_op_parallelism=2
            # A connection stays with one pod, so clients must reconnect to reach new ones.
            - --grpc_channel_arguments=grpc.max_connection_age_ms=60000
          env:
            - { name: MODEL_NAME, value: tfcrpn }
            - { name: TF_ENABLE_ONEDNN_OPTS, value: "1" }
            # Gives memory back after a large picture.
            - { name: TF_ONEDNN_USE_SYSTEM_ALLOCATOR, value: "1" }
          ports:
            - { name: grpc, containerPort: 8500 }
            - { name: rest, containerPort: 8501 }
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 8Gi }
          # The ports open only once a version is loaded and warm.
          startupProbe:
            grpc: { port: 8500 }
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /v1/models/tfcrpn, port: rest }
            timeoutSeconds: 5
          livenessProbe:
            grpc: { port: 8500 }
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop: # requests finish while the pod leaves the Services
              exec: { command: [sleep, "35"] }
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: models, mountPath: /models, readOnly: true }
            - { name: config, mountPath: /etc/tfcrpn }
      volumes:
        - name: models
          persistentVolumeClaim: { claimName: tfcrpn-models, readOnly: true }
        - name: config
          configMap: { name: tfcrpn }
---
apiVersion: v1
kind: Service
metadata:
  name: tfcrpn
spec:
  selector: { app: tfcrpn }
  ports:
    - { name: grpc, port: 8500 }
    - { name: rest, port: 8501 }
---
# Resolves to every pod, so that one gRPC client can spread its requests over them.
apiVersion: v1
kind: Service
metadata:
  name: tfcrpn-pods
spec:
  clusterIP: None
  selector: { app: tfcrpn }
  ports:
    - { name: grpc, port: 8500 }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tfcrpn
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: tfcrpn }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 70 }
