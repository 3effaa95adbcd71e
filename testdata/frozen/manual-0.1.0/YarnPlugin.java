package io.topoplan.examples;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toCollection;

import io.topoplan.host.Host;
import io.topoplan.input.InputException;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.plan.Goal;
import io.topoplan.plan.GpuRequest;
import io.topoplan.plan.Planner;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.Device;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.DevicePlugin;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.DevicePluginScheduler;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.DeviceRegisterRequest;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.DeviceRuntimeSpec;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.YarnRuntimeType;

/** Gives YARN's NodeManager this machine's NVIDIA GPUs, and chooses among them for containers. */
public final class YarnPlugin implements DevicePlugin, DevicePluginScheduler {
  private static final int NVIDIA_MAJOR = 195;

  private final Planner planner;

  /** The NodeManager calls this one. */
  public YarnPlugin() throws InputException {
    this(Host.local().topology());
  }

  YarnPlugin(Topology node) {
    planner = Planner.of(node);
  }

  @Override
  public DeviceRegisterRequest getRegisterRequestInfo() {
    return DeviceRegisterRequest.Builder.newInstance().setResourceName("nvidia.com/gpu").build();
  }

  @Override
  public Set<Device> getDevices() {
    return planner.topology().gpus().stream()
        .filter(Gpu::usable)
        .map(YarnPlugin::device)
        .collect(toCollection(TreeSet::new));
  }

  /** YARN denies devices by their minor, which need not be the GPU's index. */
  private static Device device(Gpu gpu) {
    return Device.Builder.newInstance()
        .setId(gpu.id().index())
        .setMajorNumber(NVIDIA_MAJOR)
        .setMinorNumber(gpu.minor().orElseThrow().number())
        .setDevPath(gpu.deviceFile().orElseThrow())
        .setBusID(gpu.pci().orElseThrow().toString())
        .setHealthy(true)
        .build();
  }

  @Override
  public Set<Device> allocateDevices(Set<Device> free, int count, Map<String, String> env) {
    boolean spread = "SPREAD".equalsIgnoreCase(env.get("NVIDIA_TOPO_POLICY"));
    GpuRequest request =
        GpuRequest.builder(count)
            .freeGpus(free.stream().map(device -> new GpuId(device.getId())).toList())
            .goal(spread ? Goal.HOST_BANDWIDTH : Goal.COLLECTIVE)
            .build();
    List<GpuId> chosen = planner.chooseGpus(request).choiceOrThrow().gpus();
    return free.stream()
        .filter(device -> chosen.contains(new GpuId(device.getId())))
        .collect(toCollection(TreeSet::new));
  }

  @Override
  public DeviceRuntimeSpec onDevicesAllocated(Set<Device> devices, YarnRuntimeType runtime) {
    if (runtime != YarnRuntimeType.RUNTIME_DOCKER) {
      return null; // The NodeManager's cgroup hides the other GPUs.
    }
    String indexes = devices.stream().map(device -> "" + device.getId()).collect(joining(","));
    return DeviceRuntimeSpec.Builder.newInstance()
        .setContainerRuntime("nvidia")
        .addEnv("NVIDIA_VISIBLE_DEVICES", indexes)
        .build();
  }

  @Override
  public void onDevicesReleased(Set<Device> devices) {
    // YARN owns what is free, and the planner remembers no allocation.
  }
}
