# shellcheck shell=bash
# Apache Kafka: one node that is both broker and KRaft controller.

KAFKA_FILES=$(cd "$(dirname "${BASH_SOURCE[0]}")/kafka" && pwd)
# Named for the list of jars, so that a change to it fetches them again.
KAFKA_JARS=$CACHE_DIR/kafka-$(cksum <"$KAFKA_FILES/pom.xml" | cut -d ' ' -f 1)
# A short-lived broker gains more from starting quickly than from the optimising compiler.
KAFKA_JAVA=(java -Xms64m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData
    -Dorg.slf4j.simpleLogger.showDateTime=true -cp "$KAFKA_JARS/*")

kafka_provide() {
    provide "Java 17 or later" default-jre-headless openjdk=17 has_recent_java || return
    [[ -d $KAFKA_JARS ]] || { provide mvn maven maven && kafka_fetch; }
}

has_recent_java() {
    [[ $(java -version 2>&1) =~ version\ \"([0-9]+) ]] && ((BASH_REMATCH[1] >= 17))
}

# The jars take their final name only once all have arrived.
kafka_fetch() {
    local download
    say "Fetching Kafka with Maven"
    mkdir -p "$CACHE_DIR" && download=$(mktemp -d "$KAFKA_JARS.XXXXXX") || return
    if cp "$KAFKA_FILES/pom.xml" "$download" &&
        mvn --batch-mode --quiet --file "$download/pom.xml" dependency:copy-dependencies \
            -DincludeScope=runtime -DoutputDirectory="$download/jars" >&2; then
        [[ -d $KAFKA_JARS ]] || mv "$download/jars" "$KAFKA_JARS"
    fi
    rm -rf "$download"
    [[ -d $KAFKA_JARS ]]
}

kafka_launch() {
    local folder=$STACK_DIR/kafka
    [[ -e $folder/created ]] || kafka_create
    launch kafka "${KAFKA_JAVA[@]}" kafka.Kafka "$folder/server.properties"
}

kafka_create() {
    local folder=$STACK_DIR/kafka broker controller
    broker=127.0.0.1:$(port_of kafka)
    controller=127.0.0.1:$(port_of kafka controller-port)
    cat "$KAFKA_FILES/server.properties" - >"$folder/server.properties" <<EOF
listeners=PLAINTEXT://$broker,CONTROLLER://$controller
advertised.listeners=PLAINTEXT://$broker
controller.quorum.voters=1@$controller
log.dirs=$folder/data
EOF
    rm -rf "$folder/data"
    if ! "${KAFKA_JAVA[@]}" kafka.tools.StorageTool format --config "$folder/server.properties" \
        --cluster-id couponry-development &>"$folder/create.log"; then
        tail -n 30 "$folder/create.log" >&2
        die "Kafka could not format $folder/data"
    fi
    touch "$folder/created"
}

kafka_is_ready() {
    grep -q 'Kafka Server started' "$STACK_DIR/kafka/log"
}

kafka_stop() {
    halt kafka KILL
}

kafka_setting() {
    echo "COUPONRY_KAFKA__BROKERS=127.0.0.1:$(port_of kafka)"
}
