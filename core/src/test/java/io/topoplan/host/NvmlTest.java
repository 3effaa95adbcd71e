package io.topoplan.host;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fixtures;
import io.topoplan.PretendSysfs;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.model.Assumption;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuFabric;
import io.topoplan.model.Junction;
import io.topoplan.model.MigInstance;
import io.topoplan.model.PcieLink;
import io.topoplan.model.Topology;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Goes through JNA into a C library with NVML's ABI, which gcc builds for each case. */
@Tag("native")
class NvmlTest {
  @TempDir Path folder;

  private Topology read(String variant, Duration limit) throws Exception {
    Path library = folder.resolve("lib" + variant + ".so");
    Process gcc =
        new ProcessBuilder(
                "gcc",
                "-shared",
                "-fPIC",
                "-Wall",
                "-Werror",
                "-D" + variant,
                "-o",
                library.toString(),
                Fixtures.ROOT.resolve("core/src/test/c/pretend_nvml.c").toString())
            .redirectErrorStream(true)
            .start();
    String messages = new String(gcc.getInputStream().readAllBytes(), UTF_8);
    assertThat(gcc.waitFor()).as(messages).isZero();
    return new Machine(
            new PretendSysfs(folder.resolve("root")).withFourGpus().root,
            library.toString(),
            "",
            limit)
        .capture()
        .topology();
  }

  private Topology read(String variant) throws Exception {
    return read(variant, Duration.ofSeconds(60));
  }

  @Test
  void readsIdentityLinksAndPeerAccess() throws Exception {
    Topology node = read("BRIDGED");

    assertThat(node.gpus())
        .map(gpu -> gpu.minor().orElseThrow() + " " + gpu.migEnabled().orElseThrow())
        .containsExactly("2 false", "3 false", "0 true", "1 false");
    assertThat(node.gpus().get(3).uuid()).contains("GPU-00000000-0000-4000-8000-000000000003");
    assertThat(node.gpus().get(3).pcieLink()).contains(PcieLink.of(4, 16, 8));
    assertThat(node.paths().subList(0, 3))
        .map(
            path ->
                path.label()
                    + " "
                    + path.gigabytesPerSecond().orElseThrow()
                    + " "
                    + path.peerAccess().orElseThrow()
                    + " "
                    + path.healthPercent())
        .containsExactly("NV12 300.0 true 100", "SYS 20.8 false 100", "SYS 15.75 false 50");
    assertThat(node.diagnostics())
        .map(Diagnostic::text)
        .containsExactly("NVIDIA's GPUs were read through NVML.");
    assertThat(node.assumptions()).isEmpty();
  }

  @Test
  void readsEachGpusPlaceInItsFabric() throws Exception {
    Optional<String> clique = Optional.of("ab000000-0000-0000-0000-000000000001.7");

    assertThat(read("SWITCHED").gpus().subList(0, 3))
        .map(gpu -> gpu.fabric().orElseThrow())
        .containsExactly(
            new GpuFabric(GpuFabric.State.COMPLETED, clique, List.of()),
            new GpuFabric(GpuFabric.State.IN_PROGRESS, Optional.empty(), List.of()),
            new GpuFabric(GpuFabric.State.COMPLETED, clique, List.of("its bandwidth is degraded")));
  }

  @Test
  void namesMigInstancesAsSlurmDoes() throws Exception {
    String uuid = "MIG-00000000-0000-4000-8000-000000000";

    assertThat(read("BRIDGED").gpus().get(2).migInstances().orElseThrow())
        .containsExactly(
            MigInstance.of("1g.5gb+me", Optional.of(uuid + 100), Optional.of(9), Optional.of(0)),
            MigInstance.of("1c.3g.20gb", Optional.of(uuid + 101), Optional.of(2), Optional.of(1)));
  }

  @Test
  void anInstanceThatMayNotBeSeenLeavesThemAllUnknown() throws Exception {
    Topology node = read("MIG_DENIED");

    assertThat(node.gpus().get(2).migInstances()).isEmpty();
    assertThat(node.assumptionsAbout(Assumption.Fact.MIG_INSTANCES)).hasSize(1);
  }

  @Test
  void behindASwitchAPairHasThePoorerGpusLinks() throws Exception {
    Topology node = read("SWITCHED");

    assertThat(node.paths().subList(0, 3))
        .map(DevicePath::label)
        .containsExactly("NV12", "NV12", "NV11");
    assertThat(
            node.graph()
                .degreeOf(new Junction(Junction.Kind.FABRIC_SWITCH, 0, /* inferred= */ false)))
        .isEqualTo(4);
  }

  @Test
  void missingFunctionsLeaveTheirFactsUnknown() throws Exception {
    Topology node = read("OLD_DRIVER");

    assertThat(node.gpus()).allMatch(gpu -> gpu.migEnabled().isEmpty());
    assertThat(node.paths().get(0).label()).isEqualTo("NV12");
  }

  @Test
  void oneLostGpuDoesNotHideTheOthers() throws Exception {
    Topology node = read("LOST");

    assertThat(node.gpus()).map(Gpu::usable).containsExactly(true, false, true, true);
    assertThat(node.paths())
        .map(DevicePath::label)
        .containsExactly("PIX", "SYS", "SYS", "SYS", "SYS", "NV12");
    assertThat(node.diagnostics())
        .contains(
            Diagnostic.of(Diagnostic.Kind.GPU_LOST, "NVML cannot use its GPU 1: GPU is lost."));
  }

  @Test
  void aDriverMismatchFallsBackToSysfs() throws Exception {
    Topology node = read("MISMATCH");

    assertThat(node.gpus()).hasSize(4);
    assertThat(node.diagnostics())
        .contains(
            Diagnostic.of(Diagnostic.Kind.FAULT, "NVML failed: Driver/library version mismatch."));
  }

  @Test
  void aHungDriverDoesNotHangTheCaller() throws Exception {
    assertThat(read("HUNG", Duration.ofSeconds(2)).diagnostics())
        .contains(Diagnostic.of(Diagnostic.Kind.FAULT, "NVML did not answer within 2 s."));
  }
}
