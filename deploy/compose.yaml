# Everything on one machine. docs/reference/running/deployment.md has the steps.
name: shuzha

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  ulimits: {core: 0} # A core dump would hold keys and rows in clear.
  logging:
    driver: local

x-shuzha: &shuzha
  <<: *service
  image: ${SHUZHA_IMAGE:-shuzha}
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]
  stop_grace_period: 35s
  env_file: .env
  environment:
    SHUZHA_URL: ${SHUZHA_URL:?Set it in .env}
    DATABASE_URL: postgres://shuzha:${POSTGRES_PASSWORD:?Set it in .env}@postgres/shuzha
    CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis/0
    SHUZHA_FILES: ${SHUZHA_FILES:-/var/lib/shuzha-files}
    SHUZHA_JOURNAL: ${SHUZHA_JOURNAL:-/var/lib/shuzha-journal}
    SHUZHA_CHECKPOINTS: ${SHUZHA_CHECKPOINTS:-/var/lib/shuzha-checkpoints}
    SHUZHA_METRICS_FOLDER: /tmp/metrics
  volumes:
    - home:/var/lib/shuzha
    - files:/var/lib/shuzha-files
    - journal:/var/lib/shuzha-journal
    - checkpoints:/var/lib/shuzha-checkpoints
    - backups:/var/backups/shuzha
  networks: [front, back]
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  proxy:
    <<: *service
    image: nginx:1.28-alpine
    read_only: true
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, NET_BIND_SERVICE, SETGID, SETUID]
    tmpfs: [/run, /var/cache/nginx]
    ports: ["80:80", "443:443"]
    volumes:
      - ./nginx/shuzha.conf:/etc/nginx/conf.d/default.conf:ro
      - ./nginx/upstream-compose.conf:/etc/nginx/conf.d/upstream.conf:ro
      - ./tls:/etc/shuzha/tls:ro
    networks: [front]
    depends_on:
      web: {condition: service_healthy}
      lookups: {condition: service_healthy}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]

  web:
    <<: *shuzha
    command: [serve, --only, web, --host, 0.0.0.0, --port, "8000"]
    healthcheck: &ready
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
      interval: 10s
      start_period: 60s

  lookups:
    <<: *shuzha
    command: [serve, --only, lookups, --host, 0.0.0.0, --port, "8000"]
    healthcheck: *ready
    cpu_shares: 10240 # Ten times the default.

  worker:
    <<: *shuzha
    command: [serve, --only, worker]

  long-worker:
    <<: *shuzha
    command: [serve, --only, long-worker]
    cpu_shares: 64

  scheduler:
    <<: *shuzha
    command: [serve, --only, scheduler]

  postgres:
    <<: *service
    image: postgres:15-bookworm
    # A failed statement would otherwise be logged with its values.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse, -c, shared_buffers=1GB, -c, max_wal_size=4GB]
    shm_size: 1g
    cpu_shares: 10240 # Every lookup waits for it.
    stop_grace_period: 60s
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes:
      - database:/var/lib/postgresql/data
      - ./postgres.sql:/docker-entrypoint-initdb.d/shuzha.sql:ro
    networks: [back]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shuzha]
      interval: 5s
      start_period: 60s

  redis:
    <<: *service
    image: redis:7-alpine
    user: redis
    read_only: true
    cap_drop: [ALL]
    # It keeps nothing: the database holds every job, and a lost message is sent again.
    command: [sh, -c, 'echo "requirepass $$REDISCLI_AUTH" > /tmp/redis.conf && exec redis-server /tmp/redis.conf --save ""']
    tmpfs: [/tmp]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    networks: [back]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

networks:
  front:
    # Without it Docker relays IPv6 callers, and the log and the rate limits see them all as the bridge.
    enable_ipv6: true
  back:
    internal: true

volumes:
  home:
  files:
  journal:
  checkpoints:
  backups:
  database:
