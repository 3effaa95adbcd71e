<?xml version="1.0" encoding="UTF-8"?>
<!-- Gives .ci/check-class-paths the class path of one artifact, such as Hadoop's NodeManager. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId>
  <artifactId>guest</artifactId>
  <version>1</version>

  <dependencies>
    <dependency>
      <groupId>${host.group}</groupId>
      <artifactId>${host.artifact}</artifactId>
      <version>${host.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.11.0</version>
      </plugin>
    </plugins>
  </build>
</project>
