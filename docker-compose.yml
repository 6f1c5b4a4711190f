# cp .env.example .env, fill it in, then: docker compose up --detach --build --scale deliverer=3

x-sendwell: &sendwell
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  # Longer than a deliverer takes to finish or hand back its attempts.
  stop_grace_period: 45s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  environment:
    DATABASE_URL: postgresql://sendwell:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/sendwell
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379
    SENDWELL_ENCRYPTION_KEY: ${SENDWELL_ENCRYPTION_KEY:?set it in .env}
    SENDWELL_API_KEY: ${SENDWELL_API_KEY:?set it in .env}
    SENDWELL_ADMIN_TOKEN: ${SENDWELL_ADMIN_TOKEN:?set it in .env}
    SENDWELL_ALLOW_DESTINATIONS: ${SENDWELL_ALLOW_DESTINATIONS:-}
    SENDWELL_PROXY: ${SENDWELL_PROXY:-}
    SENDWELL_PUBLIC_URL: ${SENDWELL_PUBLIC_URL:-}
    SENDWELL_RETENTION_DAYS: ${SENDWELL_RETENTION_DAYS:-}
    SENDWELL_LOG_LEVEL: ${SENDWELL_LOG_LEVEL:-}
    OTEL_EXPORTER_OTLP_ENDPOINT: ${OTEL_EXPORTER_OTLP_ENDPOINT:-}
    OTEL_EXPORTER_OTLP_HEADERS: ${OTEL_EXPORTER_OTLP_HEADERS:-}
    SENDWELL_METRICS_PORT: '9464'

x-check: &check
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 30s

services:
  api:
    <<: *sendwell
    command: [api]
    ports: ['${SENDWELL_PUBLISH:-127.0.0.1:8080}:8080']
    healthcheck:
      <<: *check
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]

  deliverer:
    <<: *sendwell
    command: [deliverer]
    healthcheck:
      <<: *check
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/healthz').then((r) => process.exit(r.ok ? 0 : 1))"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    shm_size: 256mb
    environment:
      POSTGRES_USER: sendwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      <<: *check
      # Over TCP, because the image's first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sendwell]

  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    # Redis holds only wake-ups, which are restored from Postgres, so it keeps nothing on disk.
    # The password goes by standard input, to stay off the command line.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass $$REDISCLI_AUTH
        maxmemory-policy noeviction
        save ""
        END
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      <<: *check
      test: [CMD-SHELL, 'redis-cli ping | grep -q PONG']

volumes:
  postgres:
