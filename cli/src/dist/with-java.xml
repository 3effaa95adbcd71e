<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>with-java</id>
  <formats>
    <format>tar.gz</format>
  </formats>
  <componentDescriptors>
    <componentDescriptor>src/dist/files.xml</componentDescriptor>
  </componentDescriptors>
  <fileSets>
    <fileSet>
      <directory>target/runtime</directory>
      <outputDirectory>runtime</outputDirectory>
      <fileMode>0755</fileMode>
      <directoryMode>0755</directoryMode>
    </fileSet>
  </fileSets>
</assembly>
