# shellcheck shell=bash
# shellcheck source-path=SCRIPTDIR
# The programs that the checks need, named once so that scripts/install-tools can fetch them ahead of their use.

source "$(dirname "${BASH_SOURCE[0]}")/postgres.sh"
source "$(dirname "${BASH_SOURCE[0]}")/redis.sh"
source "$(dirname "${BASH_SOURCE[0]}")/kafka.sh"
source "$(dirname "${BASH_SOURCE[0]}")/schemathesis.sh"

# Debian puts nutcracker and nginx in a folder that only root has on PATH.
PATH=$PATH:/usr/sbin

provide_for_tests() {
    postgres_provide
    redis_provide
    provide psql postgresql-client postgresql
    provide openssl openssl openssl
    provide curl curl curl
    provide jq jq jq
}

# Valkey stays off PATH, where its `redis-server` would hide Redis's.
find_valkey() {
    (provide valkey-server valkey-server valkey-server && command -v valkey-server)
}

provide_nextest() {
    provide cargo-nextest "" cargo-nextest
}

provide_chromium() {
    provide chromedriver chromium-driver "" || return
    provide chromium-headless-shell chromium-headless-shell "" || say "Using the whole of Chromium, which is slower."
}

provide_twemproxy() {
    provide nutcracker nutcracker ""
}

provide_nginx() {
    provide nginx nginx-light nginx
}

provide_pgbouncer() {
    provide pgbouncer pgbouncer pgbouncer
}

provide_mailpit() {
    provide mailpit "" mailpit
}

provide_faketime() {
    provide faketime faketime ""
}

provide_for_deployment_checks() {
    provide jq jq jq
    provide yq yq yq yq_wraps_jq
    provide docker-compose "" docker-compose
    provide kustomize "" kustomize
    provide promtool prometheus ""
}

# Two programs have this name.
yq_wraps_jq() {
    yq --slurp . <<<'a: 1' &>/dev/null
}

provide_for_fuzzing() {
    provide curl curl curl
    provide jq jq jq
    schemathesis_provide
}

provide_for_fault_runs() {
    redis_provide
    provide pkill procps procps-ng
    provide jq jq jq
    provide_faketime
}
