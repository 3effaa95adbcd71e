package io.topoplan.examples;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.google.common.collect.Sets;
import io.topoplan.Fixtures;
import io.topoplan.Workloads;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterState;
import io.topoplan.plan.PlanRequest;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.Device;
import org.apache.hadoop.yarn.server.nodemanager.api.deviceplugin.YarnRuntimeType;
import org.junit.jupiter.api.Test;

class ExamplesTest {
  @Test
  void theSchedulerStartsWaitingJobsRepairsAndPreempts() {
    ClusterState state = ClusterState.of(Workloads.cluster(Fixtures.machine("dgx1-v100"), 3, 3));
    SmallScheduler scheduler = new SmallScheduler(state, Map.of());
    scheduler.submit("a", PlanRequest.of(8));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> scheduler.submit("too large", PlanRequest.of(25)));
    scheduler.submit("b", PlanRequest.of(16));
    scheduler.submit("c", PlanRequest.of(4));
    assertThat(state.jobs()).containsOnly("a", "b");

    scheduler.finish("b");
    scheduler.hostFailed(state.ranks("a").get(0).node().orElseThrow());
    assertThat(state.jobs()).containsOnly("a", "c");

    assertThat(scheduler.startNow("urgent", PlanRequest.of(8), Map.of("a", 5L, "c", 1L))).isTrue();
    assertThat(state.jobs()).containsOnly("a", "urgent");
  }

  @Test
  void theYarnPluginKeepsARingOnNvlink() {
    Topology read = Fixtures.machine("dgx1-v100");
    YarnPlugin plugin =
        new YarnPlugin(
            read.toBuilder()
                .gpus(
                    read.gpus().stream()
                        .map(
                            gpu ->
                                gpu.toBuilder()
                                    .minor(new DeviceMinor(7 - gpu.id().index()))
                                    .pci(PciAddress.parse("0000:1" + gpu.id().index() + ":00.0"))
                                    .build())
                        .toList())
                .build());
    Set<Device> free =
        Sets.filter(plugin.getDevices(), device -> Set.of(0, 1, 2, 4, 5).contains(device.getId()));

    Set<Device> chosen = plugin.allocateDevices(free, 4, Map.of());

    assertThat(chosen)
        .extracting(Device::getDevPath)
        .containsExactly("/dev/nvidia7", "/dev/nvidia6", "/dev/nvidia3", "/dev/nvidia2");
    assertThat(plugin.onDevicesAllocated(chosen, YarnRuntimeType.RUNTIME_DOCKER).getEnvs())
        .containsEntry("NVIDIA_VISIBLE_DEVICES", "0,1,4,5");
  }

  @Test
  void theManualQuotesTheseFiles() {
    String sources =
        Stream.of("SmallScheduler", "ClusterCheck", "YarnPlugin")
            .map(
                name ->
                    Fixtures.text(
                        Fixtures.ROOT.resolve(
                            "core/src/test/java/io/topoplan/examples/" + name + ".java")))
            .collect(joining());
    assertThat(
            Pattern.compile("(?s)```java\n(.*?)```")
                .matcher(Fixtures.text(Fixtures.ROOT.resolve("docs/embedding.md")))
                .results()
                .toList())
        .hasSize(4)
        .allSatisfy(block -> assertThat(sources).containsIgnoringWhitespaces(block.group(1)));
  }
}
