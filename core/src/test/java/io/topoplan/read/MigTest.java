package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.json.TopologyJson;
import io.topoplan.model.Assumption;
import io.topoplan.model.Cluster;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.Gpu;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.HostKind;
import io.topoplan.render.text.FleetSummary;
import io.topoplan.render.text.TextPage;
import io.topoplan.render.text.TopologySummary;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MigTest {
  private static final String UUID = "00000000-0000-4000-8000-00000000000";
  private static final String MATRIX = "GPU0 GPU1 CPU Affinity\nGPU0 X SYS 0-7\nGPU1 SYS X 0-7\n";
  private static final int A100 = 0x20b0;
  private static final int H100 = 0x2330;

  /** Returns {@code -L} for two GPUs, of which the second has these instances. */
  private static String list(String... profiles) {
    StringBuilder text = new StringBuilder();
    text.append("GPU 0: A100 (UUID: GPU-" + UUID + "0)\nGPU 1: A100 (UUID: GPU-" + UUID + "1)\n");
    for (int i = 0; i < profiles.length; i++) {
      text.append("  MIG %s   Device  %s: (UUID: MIG-%s%s)\n".formatted(profiles[i], i, UUID, i));
    }
    return text.toString();
  }

  private static String row(int gpu, String profile, int id) {
    return "|   %s  MIG %s     9     %s     0:4   |\n+------+\n".formatted(gpu, profile, id);
  }

  private static String device(
      int gpuInstance, int multiprocessors, int engines, int ofa, int mebibytes) {
    return """
    <mig_device><gpu_instance_id>%s</gpu_instance_id><compute_instance_id>0</compute_instance_id>
    <multiprocessor_count>%s</multiprocessor_count><copy_engine_count>%s</copy_engine_count>
    <ofa_count>%s</ofa_count><fb_memory_usage><total>%s MiB</total></fb_memory_usage></mig_device>
    """
        .formatted(gpuInstance, multiprocessors, engines, ofa, mebibytes);
  }

  /** Returns {@code -q -x} for two GPUs, of which the second has these instances. */
  private static String xml(int pciDevice, String devices) {
    return """
    <nvidia_smi_log><attached_gpus>2</attached_gpus>
    <gpu id="0000:17:00.0"><current_mig>Disabled</current_mig></gpu>
    <gpu id="0000:18:00.0"><current_mig>Enabled</current_mig><mig_devices>%s</mig_devices>
    <pci_device_id>%X10DE</pci_device_id><fb_memory_usage><total>40536 MiB</total></fb_memory_usage>
    </gpu></nvidia_smi_log>
    """
        .formatted(devices, pciDevice);
  }

  /** Returns the last GPU's instances, each as its profile and its GPU instance. */
  private static List<String> instances(Topology node) {
    return Iterables.getLast(node.gpus()).migInstances().orElseThrow().stream()
        .map(each -> each.profile() + each.gpuInstanceId().map(id -> " in " + id).orElse(""))
        .toList();
  }

  private static List<String> settledBy(Topology node) {
    return node.assumptionsAbout(Assumption.Fact.MIG_INSTANCES).stream()
        .map(Assumption::settledBy)
        .toList();
  }

  private static List<Diagnostic.Kind> noticed(Topology node) {
    return node.diagnostics().stream().map(Diagnostic::kind).toList();
  }

  @Test
  void theListGivesEveryKindOfProfile() throws InputException {
    Topology node = Fixtures.parse(list("1c.3g.20gb", "1g.5gb+me", "1g.24gb-me", "2g.48gb+me.all"));

    assertThat(instances(node))
        .containsExactly("1c.3g.20gb", "1g.5gb+me", "1g.24gb-me", "2g.48gb+me.all");
    assertThat(node.gpus())
        .map(Gpu::migEnabled)
        .containsExactly(Optional.empty(), Optional.of(true));
    assertThat(node.gpus().get(0).migInstances()).contains(List.of());
    assertThat(settledBy(node)).isEmpty();
  }

  @Test
  void aDamagedLineLeavesTheInstancesUnknownRatherThanTooFew() throws InputException {
    Topology node = Fixtures.parse(list("3g.20gb") + "  MIG 3g.2");

    assertThat(node.gpus().get(1).migInstances()).isEmpty();
    assertThat(noticed(node)).containsExactly(Diagnostic.Kind.SKIPPED);
    assertThatThrownBy(() -> Fixtures.parse(row(0, "3g.20gb", 1) + "|   0  MIG 3g.20gb    9"))
        .hasMessageStartingWith("a.txt:3: the row is damaged");
  }

  @ParameterizedTest
  @CsvSource({
    "14,1,0,4864,1g.5gb",
    "14,1,0,9856,1g.10gb",
    "56,4,0,20096,4g.20gb",
    "98,7,1,40192,7g.40gb"
  })
  void onAmpereTheSizeGivesTheProfile(
      int multiprocessors, int engines, int ofa, int mebibytes, String profile)
      throws InputException {
    assertThat(
            instances(
                Fixtures.parse(xml(A100, device(3, multiprocessors, engines, ofa, mebibytes)))))
        .containsExactly(profile + " in 3");
  }

  @Test
  void aSizeThatLeavesDoubtNamesTheCommandThatDoesNot() throws InputException {
    for (String text :
        List.of(
            xml(A100, device(1, 14, 3, 0, 20096)),
            xml(A100, device(1, 14, 1, 1, 4864)),
            xml(H100, device(1, 14, 1, 0, 4864)))) {
      Topology node = Fixtures.parse(text);

      assertThat(node.gpus().get(1).migInstances()).isEmpty();
      assertThat(settledBy(node)).containsExactly("nvidia-smi -L");
    }
  }

  @Test
  void sourcesOfOneInstanceAddUpAndSurviveStoring() throws InputException {
    Topology node =
        Fixtures.parse(
            xml(H100, device(2, 16, 3, 0, 20096)),
            list("1c.3g.20gb").replace("A100", "H100"),
            row(1, "3g.20gb", 2));
    String stored = TopologyJson.write(node);

    assertThat(node.gpus().get(1).migInstances().orElseThrow())
        .containsExactly(
            MigInstance.of(
                "1c.3g.20gb", Optional.of("MIG-" + UUID + 0), Optional.of(2), Optional.of(0)));
    assertThat(noticed(node)).isEmpty();
    assertThat(Fixtures.parse(stored).gpus()).isEqualTo(node.gpus());
    assertThat(instances(Fixtures.parse(stored, MATRIX))).containsExactly("1c.3g.20gb in 2");
    assertThatThrownBy(() -> Fixtures.parse(stored.replace("1c.3g.20gb", "big one")))
        .hasMessageContainingAll("/gpus/1/migInstances/0", "is no MIG profile");
  }

  @Test
  void anIdIsTakenFromTheTableOnlyWhereOneFits() throws InputException {
    String table = row(1, "1g.5gb", 9) + row(1, "1g.5gb", 7) + row(1, "3g.20gb", 2);

    assertThat(instances(Fixtures.parse(table, list("3g.20gb", "1g.5gb", "1g.5gb"))))
        .containsExactly("3g.20gb in 2", "1g.5gb", "1g.5gb");
  }

  @Test
  void gpuInstancesAreAssumedWholeUntilAListSaysOtherwise() throws InputException {
    Topology assumed = Fixtures.parse(MATRIX, row(1, "3g.20gb", 2));
    Topology settled =
        Fixtures.parse(TopologyJson.write(assumed), list("1c.3g.20gb", "2c.3g.20gb"));

    assertThat(instances(assumed)).containsExactly("3g.20gb in 2");
    assertThat(settledBy(assumed)).containsExactly("nvidia-smi -L");
    assertThat(instances(settled)).containsExactly("1c.3g.20gb in 2", "2c.3g.20gb in 2");
    assertThat(settledBy(settled)).isEmpty();
    assertThat(noticed(settled)).isEmpty();
  }

  @Test
  void theTableNeitherCountsGpusNorAddsOne() throws InputException {
    assertThat(noticed(Fixtures.parse(row(0, "3g.20gb", 2))))
        .containsExactly(Diagnostic.Kind.PARTIAL_VIEW);
    assertThatThrownBy(() -> Fixtures.parse(MATRIX, row(2, "3g.20gb", 2)))
        .hasMessageContainingAll("there is a GPU2", "cannot be the same machine");
  }

  @Test
  void ofListsThatDifferTheMostTrustedIsUsed() throws InputException {
    String trusted = xml(A100, device(2, 42, 3, 0, 20096));
    for (String other :
        List.of(list("4g.20gb"), list("3g.20gb", "3g.20gb"), row(1, "3g.20gb", 1))) {
      Topology node = Fixtures.parse(other, trusted);

      assertThat(instances(node)).containsExactly("3g.20gb in 2");
      assertThat(noticed(node)).containsExactly(Diagnostic.Kind.DISAGREEMENT);
    }
  }

  @Test
  void oneGpuOfSeveralAttachedIsAPartialViewUntilTheOthersCome() throws InputException {
    String first =
        "<nvidia_smi_log><attached_gpus>2</attached_gpus><gpu"
            + " id=\"0000:17:00.0\"/></nvidia_smi_log>";
    Topology both = Fixtures.parse(first, first.replace(":17:", ":18:"));

    assertThat(noticed(Fixtures.parse(first))).containsExactly(Diagnostic.Kind.PARTIAL_VIEW);
    assertThat(noticed(both)).isEmpty();
    assertThat(both.gpus()).map(Gpu::usable).containsExactly(true, true);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "| GPU instance profiles: |\n|   0  MIG 1g.6gb   14   4/4   5.81   No   14  1  0 |\n",
        "GPU  0 Profile ID 14 Placements: {0,1,2,3}:1\n",
        "| Compute instances: |\n|   0   1   MIG 1g.6gb   0   0   0:1 |\n"
      })
  void otherTablesNameTheRightCommand(String text) {
    assertThatThrownBy(() -> Fixtures.parse(text)).hasMessageEndingWith("`nvidia-smi -L`");
  }

  @Test
  void showListsTheInstancesAndAFleetIsSortedByThem() throws InputException {
    Topology split = Fixtures.parse(list("3g.20gb", "1g.5gb", "1g.5gb"));
    FleetSummary fleet = new FleetSummary();
    fleet.add("a", Fixtures.parse(list()));
    fleet.add("b", split);
    fleet.add("c", Fixtures.parse(list("1g.5gb", "1g.5gb", "3g.20gb")));
    fleet.add("d", Fixtures.parse(list("7g.40gb")));

    assertThat(new TopologySummary(split, new TextPage(/* colour= */ false)).write())
        .containsPattern("1 +3g.20gb .*MIG-" + UUID + 0);
    assertThat(fleet.write(hosts -> String.join(",", hosts)).lines())
        .containsExactly(
            "a: 2 x A100",
            "b,c: 2 x A100; MIG on GPU1 (2 x 1g.5gb, 1 x 3g.20gb)",
            "d: 2 x A100; MIG on GPU1 (1 x 7g.40gb)");
  }

  @Test
  void hostsOfOneKindDoNotShareTheUuidsOfTheirInstances() throws InputException {
    Topology node = Fixtures.parse(list("7g.40gb"));
    Topology other = Fixtures.parse(list("7g.40gb").replace("-4000-", "-4001-"));
    Cluster cluster = Cluster.builder().addAll(List.of("a", "b"), node).build();

    assertThat(HostKind.of(node))
        .isEqualTo(HostKind.of(other))
        .isNotEqualTo(HostKind.of(Fixtures.parse(list("4g.20gb"))));
    assertThat(cluster.topology("b").gpus().get(1).migInstances().orElseThrow())
        .map(MigInstance::uuid)
        .containsExactly(Optional.empty());
  }
}
