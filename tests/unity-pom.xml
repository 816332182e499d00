<!-- Lets Maven fetch Unity Catalog's server with all that it needs. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>desilt</groupId>
  <artifactId>unity-for-tests</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>io.unitycatalog</groupId>
      <artifactId>unitycatalog-server</artifactId>
      <version>0.6.0</version>
    </dependency>
  </dependencies>
</project>
