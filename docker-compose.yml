# A lab's Evoscope: PostgreSQL, the web service and workers. See docs/deployment.md.
name: evoscope

x-evoscope: &evoscope
  build: .
  init: true
  restart: unless-stopped
  # Workers save and requeue their runs within ten seconds.
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local
  depends_on:
    db:
      condition: service_healthy
  # Any EVOSCOPE_ setting can go into .env.
  env_file:
    - path: .env
      required: false
  volumes:
    - data:/data

x-environment: &environment
  EVOSCOPE_DATABASE_URL: postgresql://evoscope@db:5432/evoscope
  # Outside the URL, where characters such as @ and / would need escaping.
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a database password and put it in .env}
  EVOSCOPE_LOG_FORMAT: ${EVOSCOPE_LOG_FORMAT:-json}
  EVOSCOPE_LOG_LEVEL: ${EVOSCOPE_LOG_LEVEL:-info}

services:
  db:
    image: postgres:15
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    logging: *logging
    environment:
      POSTGRES_USER: evoscope
      POSTGRES_DB: evoscope
      POSTGRES_PASSWORD: *password
    ports:
      - ${DATABASE_ADDRESS:-127.0.0.1:5432}:5432
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it sets itself up, the image runs a temporary server on the Unix socket alone.
      test: [CMD, pg_isready, --dbname, "postgresql://evoscope@127.0.0.1:5432/evoscope"]
      interval: 5s
      start_period: 1m

  # Its health check is the image's.
  web:
    <<: *evoscope
    command: [evoscope, serve, --host, 0.0.0.0, --port, "8000", --workers, "0", --no-browser, "--root-path=${ROOT_PATH:-}"]
    environment:
      <<: *environment
      # A proxy on the host arrives from the gateway of Docker's network, in one of these ranges.
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1,172.16.0.0/12,192.168.0.0/16}
    ports:
      - 127.0.0.1:${WEB_PORT:-8000}:8000

  worker:
    <<: *evoscope
    command: [evoscope, worker, --processes, "1"]
    environment: *environment
    deploy:
      replicas: ${WORKERS:-2}
    healthcheck:
      test: [CMD, evoscope, health]
      interval: 1m
      timeout: 30s
      start_period: 2m

volumes:
  database:
  data:
