# A daemon with a token, published on this machine's loopback.
#   openssl rand -hex 32 > deploy/token && docker compose -f deploy/compose.yaml up
name: tensord
services:
  tensord:
    build:
      context: ..
      dockerfile: deploy/Containerfile
    command:
      - --listen=unix:/run/tensord/tensord.sock # for the image's health check
      - --listen=0.0.0.0:7654
      - --http=0.0.0.0:9654
      - --token-file=/run/secrets/token
    ports:
      - 127.0.0.1:7654:7654
      - 127.0.0.1:9654:9654
    secrets: [token]
    read_only: true
    tmpfs: ["/run/tensord:uid=65532,gid=65532"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 4g # the daemon budgets 75% of it
    stop_grace_period: 30s # --drain-timeout is 20 s
    restart: unless-stopped

secrets:
  token:
    file: ./token
