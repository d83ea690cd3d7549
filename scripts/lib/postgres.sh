# shellcheck shell=bash
# PostgreSQL, with its durable defaults left on.

readonly CITUS_SETTINGS=(
    "shared_preload_libraries = 'citus,pg_stat_statements'"
    "citus.node_conninfo = 'sslmode=disable'"
    "citus.recover_2pc_interval = '1s'"
    "citus.local_hostname = '127.0.0.1'"
    "wal_level = logical"
    # Citus runs a process for each database, and each test has a database.
    "max_worker_processes = 64"
)

postgres_provide() {
    provide "PostgreSQL 15 or later" postgresql postgresql find_postgres
}

# Debian and Red Hat keep the server's programs off PATH.
find_postgres() {
    local initdb
    for initdb in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb /usr/pgsql-*/bin/initdb; do
        if [[ -x $initdb && $("$initdb" --version) =~ \)\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 15)); then
            PATH=$(dirname "$(realpath "$initdb")"):$PATH
            return
        fi
    done
    return 1
}

postgres_launch() {
    local folder=$STACK_DIR/postgres as_owner=(env)
    # PostgreSQL refuses to run as root.
    if is_root; then
        as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
        chmod o+x "$STACK_DIR" "$folder"
        "${as_owner[@]}" test -x "$folder" ||
            die "PostgreSQL runs as nobody, who cannot enter $folder; set COUPONRY_STACK_DIR to a folder in /tmp"
        "${as_owner[@]}" test -x "$(command -v postgres)" ||
            die "PostgreSQL runs as nobody, who cannot run $(command -v postgres); set XDG_CACHE_HOME to an open folder"
    fi
    [[ -e $folder/created ]] || postgres_create "${as_owner[@]}"
    # A node of Citus signs in to the others with it.
    PGPASSWORD=$(<"$folder/password") launch postgres "${as_owner[@]}" postgres -D "$folder/data" -p "$(port_of postgres)" \
        -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300
}

# The user is a superuser, so it has a password: other accounts on the machine can reach a loopback port.
postgres_create() (
    local folder=$STACK_DIR/postgres
    cd "$folder" || exit
    rm -rf data
    install -d -m 700 data
    install -m 600 /dev/null password
    echo "${COUPONRY_STACK_CITUS_PASSWORD:-$(new_password)}" >password
    if is_root; then
        chown nobody data password
    fi
    if [[ ${COUPONRY_STACK_PRIMARY:-} =~ ://[^:]+:([^@]+)@ ]]; then
        echo "${BASH_REMATCH[1]}" >password
        "$@" pg_basebackup --dbname "$COUPONRY_STACK_PRIMARY" --pgdata "$folder/data" --write-recovery-conf \
            --checkpoint fast --no-sync
        touch created
        return
    fi
    # Not SCRAM: an unoptimised client takes so long over it that tests would time out opening their pools.
    "$@" initdb --pgdata "$folder/data" --username couponry --pwfile "$folder/password" --auth md5 \
        --encoding UTF8 --locale C --no-sync >/dev/null
    echo 'CREATE DATABASE couponry' | "$@" postgres --single -D "$folder/data" postgres &>create.log
    if [[ -n ${COUPONRY_STACK_CITUS_PASSWORD:-} ]]; then
        printf '%s\n' "${CITUS_SETTINGS[@]}" >>data/postgresql.conf
    fi
    touch created
)

new_password() {
    od -An -N16 -tx1 /dev/urandom | tr -d ' '
}

postgres_is_ready() {
    pg_isready --quiet --dbname "$(postgres_url)"
}

# QUIT is the immediate shutdown: no checkpoint, and crash recovery at the next start. KILL would orphan the backends.
postgres_stop() {
    halt postgres QUIT
}

postgres_url() {
    echo "postgres://couponry:$(<"$STACK_DIR/postgres/password")@127.0.0.1:$(port_of postgres)/couponry"
}

postgres_setting() {
    echo "COUPONRY_DATABASE__URL=$(postgres_url)"
}
