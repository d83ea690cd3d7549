FROM rust:1.95-slim-bookworm AS build
# The Kafka client builds OpenSSL and librdkafka from source.
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ make perl \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked \
        --bin couponry --bin couponry-admin --bin couponry-engine --bin couponry-distribution --bin couponry-discovery \
        --workspace \
    && cd target/release \
    && install -D --strip --target-directory /binaries \
        couponry couponry-admin couponry-engine couponry-distribution couponry-discovery

FROM debian:bookworm-slim
# curl is for the health check.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin couponry \
    && install -d -o couponry -g couponry /var/lib/couponry
COPY --from=build /binaries/ /usr/local/bin/
USER 10001:10001
WORKDIR /var/lib/couponry
# The defaults listen on loopback, which nothing outside a container can reach.
ENV COUPONRY_DATA_DIR=/var/lib/couponry \
    COUPONRY_ENGINE__LISTEN=0.0.0.0:8080 \
    COUPONRY_ADMIN__LISTEN=0.0.0.0:8081 \
    COUPONRY_OPS__LISTEN=0.0.0.0:8082
VOLUME /var/lib/couponry
EXPOSE 8080 8081 8082 8083
HEALTHCHECK --interval=5s --timeout=3s --start-period=60s CMD ["curl", "-fsS", "http://127.0.0.1:8082/readyz"]
CMD ["couponry"]
