package io.topoplan.audit;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Strings;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Topology;
import io.topoplan.slurm.SlurmVersion;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

@Tag("corpus")
class AuditCorpusTest {
  static Stream<Path> cases() {
    return Stream.of("nccl-log", "gres")
        .flatMap(folder -> Fixtures.corpus(folder, "*.expect.json").stream());
  }

  static Stream<Path> matrices() {
    return Fixtures.corpus("matrix", "*.expect.json").stream()
        .filter(file -> !file.getFileName().toString().startsWith("refuse-"))
        .map(file -> Fixtures.sibling(file, ".txt"));
  }

  private static Optional<Path> part(Path expectation, String ending) {
    return Optional.of(Path.of(expectation.toString().replace(".expect.json", ending)))
        .filter(Files::exists);
  }

  private static Stream<Finding> alarms(AuditReport report) {
    return report.findings().stream().filter(finding -> finding.level() != Level.NOTE);
  }

  private static Audit withLog(Audit audit, Path log) throws InputException {
    return audit.ncclLog(log.toString(), Source.read(log).open());
  }

  @ParameterizedTest
  @MethodSource("cases")
  void eachCaseMeetsItsMustAndMustNot(Path file) throws Exception {
    JsonNode expected = Fixtures.json(Fixtures.text(file));
    Scene scene = new Scene();
    part(file, ".log").ifPresent(log -> scene.adding(() -> withLog(scene.audit, log)));
    part(file, ".gres.conf").map(Fixtures::text).ifPresent(scene::gres);
    part(file, ".node.conf").map(Fixtures::text).ifPresent(scene::slurm);
    part(file, ".matrix.txt")
        .or(() -> part(file, ".slurmd-c.txt"))
        .map(Fixtures::read)
        .ifPresent(scene.audit::node);

    AuditReport report = scene.report();

    List<String> must = expected.get("must").valueStream().map(JsonNode::asText).toList();
    assertThat(report.findings())
        .as(report.toJson())
        .extracting(Finding::rule)
        .filteredOn(rule -> !rule.equals("nccl-warning"))
        .containsExactlyInAnyOrderElementsOf(must);
    if (!expected.get("ranks").isNull()) {
      assertThat(report.seen().get(0)).contains(" of " + expected.get("ranks") + " ranks");
    }
  }

  @Test
  void aPartialLogSaysHowLittleItShowsAndDuplicatesAreOneFinding() throws InputException {
    assertThat(
            String.join(
                " ",
                withLog(Audit.create(), Fixtures.corpus("nccl-log/nvls-24-ranks-rank0.log"))
                    .run()
                    .seen()))
        .contains("1 of 24 ranks", "No transport line");
    assertThat(
            withLog(Audit.create(), Fixtures.corpus("nccl-log/duplicate-gpu-tagged.log"))
                .run()
                .findings())
        .extracting(Finding::subject)
        .containsExactly("ranks 0-2,4-5");
  }

  @ParameterizedTest
  @MethodSource("matrices")
  void noRealMatrixRaisesAnAlarm(Path file) {
    assertThat(alarms(Scene.on(Fixtures.read(file)).report())).isEmpty();
  }

  @Test
  void ofRealMachinesOnlyAVendorsSampleOfBadLinksRaisesAnAlarm() throws InputException {
    assertThat(
            alarms(
                withLog(
                        Audit.create().node(Fixtures.read(Fixtures.corpus("h100-vm"))),
                        Fixtures.corpus("h100-vm/nccl.log"))
                    .run()))
        .isEmpty();
    assertThat(
            Stream.of("hwloc", "sysfs", "nccl-xml", "nvlink-status")
                .flatMap(folder -> Fixtures.corpus(folder, "*.{xml,tar.gz,tar.bz2,txt}").stream())
                .flatMap(
                    file ->
                        alarms(Scene.on(Fixtures.read(file)).report())
                            .map(finding -> file.getFileName() + " " + finding.rule())))
        .containsExactly("v100-x7-inactive-links.txt nvlink-degraded");
  }

  /** Adds the GPUs of the folder's README to one of its machines. */
  private static Topology slurmNode(String name, boolean bridged) throws InputException {
    int[] numa =
        name.equals("nps4")
            ? new int[] {3, 3, 1, 1, 7, 7, 5, 5}
            : new int[] {0, 0, 0, 0, 1, 1, 1, 1};
    StringBuilder matrix =
        new StringBuilder("GPU0 GPU1 GPU2 GPU3 GPU4 GPU5 GPU6 GPU7 NUMA Affinity\n");
    for (int a = 0; a < 8; a++) {
      matrix.append("GPU").append(a);
      for (int b = 0; b < 8; b++) {
        matrix.append(
            a == b
                ? " X"
                : bridged && a / 2 == b / 2 ? " NV12" : numa[a] == numa[b] ? " NODE" : " SYS");
      }
      matrix.append(' ').append(numa[a]).append('\n');
    }
    Topology node =
        Fixtures.parse(
            Fixtures.text(Fixtures.corpus("slurm/topologies/" + name + ".xml")), matrix.toString());
    return Scene.withGpus(node, gpu -> gpu.toBuilder().minor(new DeviceMinor(gpu.id().index())));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "well-placed|interleaved|22.05.8 24.11.5 26.05.5|",
        "two-nodes|interleaved|22.05.8 26.05.5|",
        "os-ids-interleaved|interleaved|22.05.8|WARNING gres-cores-not-socket host gpu01; WARNING"
            + " cpuset-misses-gpu jobs 5-8",
        "os-ids-interleaved|interleaved|24.11.5 26.05.5|ERROR gres-cores-not-socket host gpu01",
        "os-ids-out-of-range|block|22.05.8|WARNING gres-cores-out-of-range host gpu01; WARNING"
            + " cpuset-misses-gpu jobs 5-8",
        "os-ids-out-of-range|block|24.11.5 26.05.5|ERROR gres-cores-out-of-range host gpu01",
        "sockets-swapped|interleaved|22.05.8 26.05.5|ERROR gres-cores-wrong-socket host gpu01;"
            + " WARNING cpuset-misses-gpu jobs 1-2",
        "crowded|interleaved|22.05.8 26.05.5|WARNING cpuset-misses-gpu job 3",
        "nps4-numa-cores|nps4|22.05.8|WARNING gres-cores-not-socket host gpu01; NOTE"
            + " cpuset-misses-gpu jobs 1-2",
        "nps4-numa-cores|nps4|24.11.5 26.05.5|ERROR gres-cores-not-socket host gpu01",
        "nps4-numa-as-socket|nps4|22.05.8 26.05.5|",
        "nvlink-pairs|interleaved|22.05.8|",
        "nvlink-pairs|interleaved|24.11.5 26.05.5|WARNING gpu-set-suboptimal job 1; WARNING"
            + " gres-links-missing host gpu01"
      })
  void eachSlurmCaseGetsItsVerdict(String name, String machine, String versions, String verdict)
      throws InputException {
    Path folder = Fixtures.corpus("slurm/" + name);
    for (String version : versions.split(" ")) {
      Scene scene =
          Scene.on(slurmNode(machine, name.equals("nvlink-pairs")))
              .gres(Fixtures.text(folder.resolve("gres.conf")))
              .slurm(Fixtures.text(folder.resolve("slurm.conf")));
      if (!Files.exists(folder.resolve("refused-" + version + ".txt"))) {
        scene.scontrol(Fixtures.text(folder.resolve("jobs-" + version + ".txt")));
      }
      // The rig that made these files has no cgroups.
      AuditReport report =
          scene
              .and(
                  audit ->
                      audit
                          .slurmVersion(SlurmVersion.parse(version))
                          .silence("cgroup-not-enforced"))
              .report();

      assertThat(
              report.findings().stream()
                  .map(finding -> finding.level() + " " + finding.rule() + " " + finding.subject())
                  .collect(joining("; ")))
          .isEqualTo(Strings.nullToEmpty(verdict));
    }
  }
}
