# shellcheck shell=bash
# Redis, as a cache: it saves nothing, and comes back empty.

redis_provide() {
    provide redis-server redis-server redis-server is_really_redis
}

# Valkey installs itself under Redis's name too.
is_really_redis() {
    [[ $(redis-server --version 2>/dev/null) == Redis* ]]
}

# Redis keeps its command line, since that is how `is_running` knows it.
redis_launch() {
    launch redis redis-server --dir "$STACK_DIR/redis/" --bind 127.0.0.1 --port "$(port_of redis)" \
        --set-proc-title no --save '' --maxmemory 1gb --maxmemory-policy volatile-lfu
}

redis_is_ready() {
    grep -q 'Ready to accept connections' "$STACK_DIR/redis/log"
}

redis_stop() {
    halt redis KILL
}

redis_setting() {
    echo "COUPONRY_REDIS__URL=redis://127.0.0.1:$(port_of redis)"
}
