package io.topoplan.bench;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toCollection;

import io.topoplan.model.GpuId;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.Device;
import org.apache.hadoop.yarn.server.nodemanager.containermanager.resourceplugin.com.nvidia.NvidiaGPUPluginForRuntimeV2;

/** YARN's own allocator, fed a matrix in place of nvidia-smi. */
final class Yarn {
  private final NvidiaGPUPluginForRuntimeV2 plugin = new NvidiaGPUPluginForRuntimeV2();
  private final List<Device> devices;

  Yarn(String matrix) throws Exception {
    int gpus = (int) matrix.lines().count() - 1;
    plugin.setShellExecutor(
        plugin.new NvidiaCommandExecutor() {
          @Override
          public void searchBinary() {}

          @Override
          public String getDeviceInfo() {
            return IntStream.range(0, gpus)
                .mapToObj(gpu -> gpu + ", 00000000:" + (10 + gpu) + ":00.0")
                .collect(joining("\n"));
          }

          @Override
          public String getMajorMinorInfo(String device) {
            return "c3:0";
          }

          @Override
          public String getTopologyInfo() {
            return matrix;
          }
        });
    devices = List.copyOf(plugin.getDevices());
    plugin.initCostTable();
  }

  Set<Device> devices(Collection<GpuId> gpus) {
    return gpus.stream().map(gpu -> devices.get(gpu.index())).collect(toCollection(TreeSet::new));
  }

  Set<Device> allocate(Set<Device> free, int count) {
    return plugin.allocateDevices(free, count, Map.of());
  }
}
