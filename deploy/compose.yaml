# The official TF Serving on a stock export. See docs/serving.md.
#   tfcrpn export --out saved_models/tfcrpn && docker compose -f deploy/compose.yaml up
services:
  tfcrpn:
    image: tensorflow/serving:2.21.0
    environment:
      MODEL_NAME: tfcrpn
      TF_ENABLE_ONEDNN_OPTS: "1"
      TF_ONEDNN_USE_SYSTEM_ALLOCATOR: "1" # gives memory back after a large picture
    command:
      - --enable_grpc_healthcheck_service=true
      - --monitoring_config_file=/etc/tfcrpn/monitoring.config
    ports: # The server has no authentication. Drop "127.0.0.1:" to let other machines in.
      - 127.0.0.1:8500:8500
      - 127.0.0.1:8501:8501
    volumes:
      - ../saved_models/tfcrpn:/models/tfcrpn:ro
    configs:
      - source: monitoring
        target: /etc/tfcrpn/monitoring.config
    restart: unless-stopped

configs:
  monitoring:
    content: "prometheus_config { enable: true }"
