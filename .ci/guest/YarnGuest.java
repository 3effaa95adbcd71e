package io.topoplan.examples;

import io.topoplan.read.TopologyReader;
import java.nio.file.Path;
import java.util.Map;

/** Has the manual's YARN plugin choose a GPU of a node, and prints how many it gave. */
public final class YarnGuest {
  public static void main(String[] args) throws Exception {
    YarnPlugin plugin = new YarnPlugin(TopologyReader.read(Path.of(args[0])));
    System.out.println(plugin.allocateDevices(plugin.getDevices(), 1, Map.of()).size());
  }
}
