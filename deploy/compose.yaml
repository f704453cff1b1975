# Copy example.env to .env beside this file, fill it in, and run: docker compose up -d
name: telecast

x-logging: &logging
  driver: json-file
  options: {max-size: 10m, max-file: "5"}

x-telecast: &telecast
  image: telecast-local # which the service "migrate" builds
  pull_policy: never
  logging: *logging
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    DATABASE_URL: postgres://telecast:${POSTGRES_PASSWORD:?set it in .env}@postgres/telecast
    CELERY_BROKER_URL: ${CELERY_BROKER_URL:-redis://redis/0}
    TELECAST_COMMAND: docker compose run --rm web telecast
    TELECAST_START_COMMAND: docker compose up -d
  volumes: [home:/data]
  stop_grace_period: 40s
  depends_on:
    migrate: {condition: service_completed_successfully}

x-checked: &checked
  interval: 60s
  timeout: 30s
  start_period: 30s

services:
  postgres:
    image: postgres:15
    logging: *logging
    restart: unless-stopped
    environment:
      POSTGRES_USER: telecast
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256mb
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, telecast]
      interval: 5s

  redis:
    image: redis:7
    logging: *logging
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds only wake-up calls
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  migrate:
    <<: *telecast
    build: ..
    pull_policy: build # at every "up", so that an upgrade cannot start the old code
    restart: "no"
    command: telecast migrate
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  web:
    <<: *telecast
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]

  caddy:
    image: caddy:2
    logging: *logging
    profiles: [https]
    restart: unless-stopped
    environment:
      PUBLIC_URL: ${PUBLIC_URL:-}
      TELECAST_UPSTREAM: web:8000
    # Caddy would take a last slash for the only path to serve.
    command:
      - sh
      - -c
      - ': $${PUBLIC_URL:?set it in .env}; TELECAST_SITE=$${PUBLIC_URL%/} exec caddy run --config /etc/caddy/Caddyfile'
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes: [../config/server/telecast.caddy:/etc/caddy/Caddyfile:ro, caddy:/data]

  worker-fast:
    <<: *telecast
    command: celery -A config worker -Q fast --autoscale=12,4 --without-gossip --without-mingle
    healthcheck: {<<: *checked, test: telecast doctor --only worker:fast}

  worker-send:
    <<: *telecast
    command: celery -A config worker -Q send --autoscale=8,3 --without-gossip --without-mingle
    healthcheck: {<<: *checked, test: telecast doctor --only worker:send}

  worker-slow:
    <<: *telecast
    command: celery -A config worker -Q slow --autoscale=3,1 --without-gossip --without-mingle
    healthcheck: {<<: *checked, test: telecast doctor --only worker:slow}

  beat:
    <<: *telecast
    command: celery -A config beat
    healthcheck: {<<: *checked, test: telecast doctor --only beat}

  poll:
    <<: *telecast
    command: telecast poll

  watch:
    <<: *telecast
    profiles: [alerts]
    command: telecast watch

  flower:
    <<: *telecast
    profiles: [flower]
    command: telecast flower --address 0.0.0.0
    ports: ["127.0.0.1:5555:5555"]

  prometheus:
    image: prom/prometheus:v2.42.0
    logging: *logging
    profiles: [monitoring]
    restart: unless-stopped
    volumes: [./prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    secrets: [metrics_token]

  grafana:
    image: grafana/grafana:11.3.0
    logging: *logging
    profiles: [monitoring]
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password
    secrets: [grafana_password]
    volumes: [./grafana:/etc/grafana/provisioning:ro, grafana:/var/lib/grafana]
    ports: ["127.0.0.1:3000:3000"]

secrets:
  metrics_token: {environment: TELECAST_METRICS_TOKEN}
  grafana_password: {environment: GRAFANA_PASSWORD}

volumes:
  caddy:
  home:
  postgres:
  prometheus:
  grafana:
