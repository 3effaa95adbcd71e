package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The real InfiniBand tools list a simulated fabric, and real Slurm judges what is made of that.
 */
class FabricIT {
  private static final List<String> TOOLS =
      List.of("ibnetdiscover", "ibnetdiscover -p", "iblinkinfo", "iblinkinfo -l");

  @TempDir Path folder;

  private void shell(String... command) throws Exception {
    Run run = Shell.run(folder, Map.of(), command);
    assertThat(run.status()).as(run.out()).isZero();
  }

  /** Runs a script beside a fabric with two groups of 16 hosts, 8 rails and a storage leaf. */
  private void onRails(String script) throws Exception {
    shell("python3", Shell.RIGS + "/make-fabrics.py", ".");
    shell(Shell.RIGS + "/ib-rig.sh", "--net", "rails.net", "--", "sh", "-ec", script);
  }

  private static String listings(String prefix) {
    return TOOLS.stream().map(tool -> tool + " >'" + prefix + tool + "'\n").collect(joining());
  }

  @Tag("fabric")
  @Test
  void theAuditNamesEachCableThatIsPulled() throws Exception {
    // The third and fourth switches are the leaves of rails 2 and 3 in the first group.
    onRails(
        listings("before ")
            + "ib-console 'Unlink \"S-0002c90200000030\"[7]'\n"
            + "ib-console 'Unlink \"S-0002c90200000040\"[22]'\n"
            + listings("after "));

    for (String tool : TOOLS) {
      assertThat(Run.of("audit", "--switches", folder + "/before " + tool).status()).isZero();
      Run after =
          Run.of(
              "audit",
              "--switches",
              folder + "/after " + tool,
              "--format",
              "json",
              "--fail-on",
              "never");
      assertThat(after.json().get("findings").findValuesAsText("text"))
          .satisfiesExactly(
              text ->
                  assertThat(text)
                      .contains("gpu07 lacks", "mlx5_2 on leaf-g1-r2, probably at port 7"),
              text ->
                  assertThat(text)
                      .contains(
                          "leaf-g1-r3 has 15 uplinks", "1 to spine01, probably from port 22"));
    }
  }

  private SlurmRig rig(String release) throws Exception {
    return SlurmRig.synthetic(folder, release, "pack:1 [numa] core:2 pu:1", List.of(0), List.of(0));
  }

  /** The two nodes that are busy leave the first group too small for the second job. */
  private static final String JOBS =
      """
      sbatch --test-only -N32 --wrap true && echo accepts all
      salloc --no-shell -I --exclusive -w 'gpu[01-02]'
      salloc --no-shell -I --exclusive -N15 --switches=1 -J fits
      echo "fits on $(squeue -h -n fits -t R -o %N)"
      """;

  @Tag("fabric")
  @Tag("slurm")
  @ParameterizedTest
  @MethodSource("io.topoplan.cli.SlurmRig#releases")
  void slurmTakesAJobOnAllNodesAndKeepsASmallerOneToAGroup(String release) throws Exception {
    onRails("ibnetdiscover >fabric.txt");
    SlurmRig rig = rig(release).generateFor("gpu[01-32]", "--switches", folder + "/fabric.txt");

    assertThat(rig.inSlurm(JOBS))
        .contains("accepts all")
        .containsPattern("fits on gpu\\[(17-31|18-32)]");

    Files.deleteIfExists(rig.file("topology.yaml"));
    Files.writeString(
        rig.file("topology.conf"),
        IntStream.range(0, 16)
            .mapToObj(
                leaf ->
                    "SwitchName=s" + leaf + " Nodes=gpu" + (leaf < 8 ? "[01-16]\n" : "[17-32]\n"))
            .collect(joining("", "", "SwitchName=top Switches=s[0-15]\n")));
    assertThat(rig.inSlurm(JOBS)).doesNotContain("accepts all", "fits on gpu");
  }

  static Stream<String> releasesWithBlocks() {
    return SlurmRig.releases().stream().filter(release -> !release.startsWith("22."));
  }

  @Tag("slurm")
  @ParameterizedTest(allowZeroInvocations = true)
  @MethodSource("releasesWithBlocks")
  void slurmKeepsAJobToOneNvlinkDomain(String release) throws Exception {
    SlurmRig rig = rig(release);
    for (int host = 1; host <= 8; host++) {
      Path sources = Files.createDirectories(folder.resolve("fleet/t" + host));
      for (String source : rig.sources()) {
        Files.copy(Path.of(source), sources.resolve(Path.of(source).getFileName()));
      }
      Files.writeString(
          sources.resolve("query.xml"),
          "<nvidia_smi_log><attached_gpus>1</attached_gpus><gpu id=\"00000000:10:00.0\"><fabric><state>Completed</state><status>Success</status><cliqueId>%s</cliqueId><clusterUuid>abcd</clusterUuid></fabric></gpu></nvidia_smi_log>"
              .formatted(host % 3));
    }
    Run run =
        Run.of(
            "slurm",
            "--fleet",
            folder + "/fleet",
            "--memory",
            "4G",
            "--slurm-version",
            rig.version(),
            "--out",
            folder + "/conf");
    assertThat(run.status()).as(run.err()).isZero();

    assertThat(
            rig.inSlurm(
                """
                sbatch --test-only -N8 --wrap true && echo accepts all
                salloc --no-shell -I --exclusive -w t1
                salloc --no-shell -I --exclusive -N3 -J fits
                echo "fits on $(squeue -h -n fits -t R -o %N)"
                """))
        .contains("accepts all", "fits on t[2,5,8]");
  }
}
