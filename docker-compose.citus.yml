# Makes PostgreSQL a Citus coordinator with two workers. THIS HAS NOT BEEN RUN: only `docker compose config` has read it.
# With the .env of docker-compose.yml:
#
#   echo COMPOSE_FILE=docker-compose.yml:docker-compose.citus.yml >> .env
#   docker compose stop engine admin distribution discovery
#   docker compose run --rm join-workers
#   docker compose run --rm admin couponry migrate
#   docker compose run --rm admin couponry shard --yes
#   docker compose up --wait
x-node: &node
  image: citusdata/citus:13.2.0
  restart: unless-stopped
  command: [postgres, -c, max_connections=300, -c, shared_preload_libraries=citus, -c, wal_level=logical, -c, citus.recover_2pc_interval=1s]
  shm_size: 256mb
  environment:
    POSTGRES_USER: couponry
    POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env, to letters and digits}
    # The nodes sign in to each other with it.
    PGPASSWORD: *password
  healthcheck:
    test: [CMD, pg_isready, --host=127.0.0.1, --username=couponry]
    interval: 2s
    start_period: 60s

services:
  postgres:
    <<: *node
    depends_on:
      worker-1: { condition: service_healthy }
      worker-2: { condition: service_healthy }

  worker-1:
    <<: *node
    volumes: ["worker-1:/var/lib/postgresql/data"]

  worker-2:
    <<: *node
    volumes: ["worker-2:/var/lib/postgresql/data"]

  join-workers:
    profiles: [setup]
    image: citusdata/citus:13.2.0
    environment:
      PGPASSWORD: *password
    entrypoint: [psql, --host=postgres, --username=couponry, --set=ON_ERROR_STOP=1]
    command:
      - --command=CREATE EXTENSION IF NOT EXISTS citus
      - --command=SELECT citus_add_node('worker-1', 5432)
      - --command=SELECT citus_add_node('worker-2', 5432)
    depends_on:
      postgres: { condition: service_healthy }

volumes:
  worker-1:
  worker-2:
