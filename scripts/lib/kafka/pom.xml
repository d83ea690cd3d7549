<?xml version="1.0" encoding="UTF-8"?>
<!-- Lists the jars of the broker that scripts/stack runs. Nothing is built from it. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>couponry</groupId>
  <artifactId>kafka-broker</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.4.0</version>
    </dependency>
    <!-- Kafka logs nothing without a binding, and its log tells when it is ready. -->
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
