# The billiards example, whole. The passwords are for this trial alone.
#
#   docker compose up --build --detach --scale loader=4
#   docker compose run --rm sluice status
#   docker compose port fetcher 8080    # the console; its token is trial-console-token
#   psql postgres://billiards:trial@127.0.0.1:15432/billiards
#
# Each loader opens up to 7 of PostgreSQL's 100 connections: stop at 10 of them.
name: sluice

x-program: &program
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  stop_grace_period: 30s

x-nats: &nats
  SLUICE_NATS: nats://nats:4222

x-db: &db
  SLUICE_DB: postgres://billiards:trial@postgres:5432/billiards

x-service: &service
  SLUICE_LISTEN: :8080
  SLUICE_KEEP_BYTES: 2GiB

services:
  # The three services wait for PostgreSQL and NATS by themselves.
  fetcher:
    <<: *program
    image: sluice-fetcher
    build: {context: ., target: fetcher}
    command: [/etc/sluice/pipeline/pipeline.yaml]
    environment:
      <<: [*service, *nats, *db]
      SLUICE_CONSOLE_TOKEN: trial-console-token
      SLUICE_DATASETS_TOKEN: trial-datasets-token
      BILLIARDS_URL: http://sample:8080
      BILLIARDS_TOKEN: sample-hall-token
      BILLIARDS_START: "2025-01-01"
      STORE_ID: "2790685415443269"
    # Folders, because an editor replaces a file and a mounted file would stay the old one. Slow downloads wait in /tmp.
    volumes: ["./deploy/compose:/etc/sluice/pipeline:ro", "./examples/billiards:/etc/sluice/example:ro", /tmp]
    # The console, at any free port, so that two fetchers do not clash.
    ports: ["127.0.0.1::8080"]

  normalizer:
    <<: *program
    image: sluice-normalizer
    build: {context: ., target: normalizer}
    environment:
      <<: [*service, *nats]

  loader:
    <<: *program
    image: sluice-loader
    build: {context: ., target: loader}
    command: [--workers=4]
    environment:
      <<: [*service, *nats, *db]

  # The command line. At `up` it asks for the first run, ahead of the schedule,
  # and is started again until a fetcher is there to ask.
  sluice:
    <<: *program
    image: sluice
    build: {context: ., target: sluice}
    command: [trigger, billiards, --wait]
    environment:
      <<: [*nats, *db]
    restart: on-failure:20
    depends_on:
      postgres: {condition: service_healthy}
      fetcher: {condition: service_started}

  sample:
    <<: *program
    image: sluice-sample
    build: {context: ., target: sluice}
    command: [sample, "--listen=:8080"]

  nats:
    image: nats:2.15-alpine
    command: [--config, /etc/nats/nats.conf]
    volumes: ["./deploy/compose/nats.conf:/etc/nats/nats.conf:ro", "nats:/var/lib/nats"]
    ports: ["127.0.0.1:18222:8222"]
    restart: unless-stopped

  postgres:
    image: postgres:15
    command: [-c, max_connections=100]
    environment: {POSTGRES_USER: billiards, POSTGRES_PASSWORD: trial, POSTGRES_DB: billiards}
    volumes: ["postgres:/var/lib/postgresql/data"]
    ports: ["127.0.0.1:15432:5432"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=billiards]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  nats:
  postgres:
