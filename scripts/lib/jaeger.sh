# shellcheck shell=bash
# Jaeger, the OTLP receiver of the tracing test. Debian has none, and conda-forge's is older than OTLP, so Go builds it.

JAEGER_VERSION=v1.75.0

jaeger_provide() {
    local folder=$CACHE_DIR/jaeger-$JAEGER_VERSION package=github.com/jaegertracing/jaeger/cmd/jaeger
    if [[ ! -x $folder/bin/jaeger ]]; then
        provide "Go 1.25 or later" "" "go-nocgo>=1.25" has_recent_go || return
        say "Building Jaeger, which takes some minutes"
        mkdir -p "$folder/bin" && (
            cd "$folder" && rm -f go.mod go.sum && go mod init tools && go get -tool "$package@$JAEGER_VERSION" &&
                CGO_ENABLED=0 go build -gcflags='all=-N -l' -ldflags='-s -w' -o bin/jaeger "$package"
        ) >&2 || return
    fi
    PATH=$folder/bin:$PATH
}

has_recent_go() {
    [[ $(go env GOVERSION 2>/dev/null) =~ ^go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 25))
}
