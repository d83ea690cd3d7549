# The cluster tier on one machine. There is no default secret, so make two first:
#
#   printf 'POSTGRES_PASSWORD=%s\nCOUPONRY_OPERATOR_KEY=%s\n' $(openssl rand -hex 24) $(openssl rand -hex 24) > .env
#   docker compose up --build --wait
#
# The password goes into a URL, so keep it to letters and digits. Other settings go in .env too. For Grafana
# (port 3000), Prometheus (9090) and Jaeger (16686) as well:
#
#   printf 'COMPOSE_PROFILES=observe\nCOUPONRY_TRACING__OTLP_ENDPOINT=http://jaeger:4318\n' >> .env
name: couponry

x-service: &service
  build: .
  restart: unless-stopped
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }
  env_file: [{ path: .env, required: false }]
  environment: &settings
    COUPONRY_DATABASE__URL: postgres://couponry:${POSTGRES_PASSWORD:?set it in .env, to letters and digits}@postgres:5432/couponry
    COUPONRY_REDIS__URL: redis://redis:6379
    COUPONRY_KAFKA__BROKERS: kafka:9092
    COUPONRY_OPERATOR_KEY: ${COUPONRY_OPERATOR_KEY:?set it in .env, to a long random string}
    # The ports are on loopback, so whoever connects is this machine's proxy or another container, at one of Docker's addresses.
    COUPONRY_ENGINE__TRUSTED_PROXIES: ${COUPONRY_ENGINE__TRUSTED_PROXIES:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,fc00::/7}
    COUPONRY_LOG__FORMAT: ${COUPONRY_LOG__FORMAT:-json}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
    kafka: { condition: service_healthy }
  healthcheck:
    test: [CMD, curl, -fsS, "http://127.0.0.1:8082/readyz"]
    interval: 5s
    timeout: 3s
    start_period: 60s

services:
  # The APIs speak plain HTTP, so they are published on loopback only, for a TLS proxy to front.
  engine:
    <<: *service
    command: [couponry-engine]
    ports: ["127.0.0.1:8080:8080"]

  admin:
    <<: *service
    command: [couponry-admin]
    ports: ["127.0.0.1:8081:8081"]

  distribution:
    <<: *service
    command: [couponry-distribution]

  # The page for customers. Nobody can sign in to it until .env names Twilio or a gateway for texts.
  discovery:
    <<: *service
    command: [couponry-discovery]
    environment:
      <<: *settings
      COUPONRY_DISCOVERY__LISTEN: 0.0.0.0:8083
      COUPONRY_DISCOVERY__ENGINE_URL: http://engine:8080
    ports: ["127.0.0.1:8083:8083"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    environment:
      POSTGRES_USER: couponry
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, to letters and digits}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the temporary server of the first start answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=couponry]
      interval: 2s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    # With no password, Redis would refuse the other containers. No port is published, so only they can reach it.
    command: [redis-server, /etc/redis/redis.conf, --bind, 0.0.0.0, --protected-mode, "no"]
    volumes:
      - ./deploy/redis.conf:/etc/redis/redis.conf:ro
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 30s

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD-SHELL, "/opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server kafka:9092 >/dev/null"]
      interval: 15s
      timeout: 15s
      start_period: 90s

  # These three ask nobody to sign in, so they too are published on loopback only.
  prometheus:
    profiles: [observe]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    profiles: [observe]
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # Visitors may look, and there is no account with a well-known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/couponry.json
    volumes:
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/couponry.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/couponry.yml:ro
      - ./deploy/grafana/couponry.json:/etc/grafana/dashboards/couponry.json:ro
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]

  # It keeps recent traces in memory.
  jaeger:
    profiles: [observe]
    image: jaegertracing/jaeger:2.12.0
    restart: unless-stopped
    ports: ["127.0.0.1:16686:16686"]

volumes:
  prometheus:
  postgres:
  redis:
  kafka:
