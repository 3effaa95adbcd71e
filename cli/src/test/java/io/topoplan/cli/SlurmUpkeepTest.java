package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.topoplan.slurm.ConfigFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What an administrator does after the first run: add nodes, lose some, and check for drift. */
class SlurmUpkeepTest {
  private static final String SLURMD =
      "NodeName=x CPUs=80 Boards=1 SocketsPerBoard=2 CoresPerSocket=20 ThreadsPerCore=2"
          + " RealMemory=%s\n";

  @TempDir Path fleet;
  @TempDir Path conf;
  @TempDir Path site;

  @BeforeEach
  void threeNodes() throws IOException {
    for (String host : List.of("n1", "n2", "n3")) {
      Files.copy(Path.of(Run.testdata("machines/dgx1-v100.txt")), fleet.resolve(host + ".txt"));
      setMemory(host, 500_000);
    }
  }

  private void setMemory(String host, int mebibytes) throws IOException {
    Files.writeString(fleet.resolve(host + ".slurmd.txt"), SLURMD.formatted(mebibytes));
  }

  private Run slurm(String... more) {
    List<String> args =
        Lists.newArrayList("slurm", "--fleet=" + fleet, "--slurm-version=24.11", "--assume-minors");
    args.addAll(List.of(more));
    return Run.of(args.toArray(String[]::new));
  }

  private Run inFolder(String... more) {
    return slurm(Stream.concat(Stream.of("--out=" + conf), Stream.of(more)).toArray(String[]::new));
  }

  @Test
  void jitterInMemoryIsNoChange() throws IOException {
    inFolder();
    setMemory("n2", 500_000 - 26);

    assertThat(inFolder("--check").status()).isZero();
    assertThat(inFolder("--diff").out()).isEmpty();
  }

  @Test
  void aLostDimmFailsTheCheckAndTheDiffSaysTheSame() throws IOException {
    inFolder();
    setMemory("n2", 468_000);

    Run check = inFolder("--check");

    assertThat(check.status()).isEqualTo(1);
    assertThat(check.out()).startsWith("nodes.conf: n2: RealMemory is 490000, and should be 4586");
    assertThat(inFolder("--diff").out()).startsWith(check.out());
    assertThat(inFolder("--check", "--file=gres.conf").status()).isZero();
  }

  @Test
  void aDeadNodeIsNamedAndKeepsItsLinesUntilItIsRemoved() throws IOException {
    inFolder();
    Files.writeString(fleet.resolve("n2.txt"), "");

    Run run = inFolder("--force");

    assertThat(run.status()).isZero();
    assertThat(run.err()).contains("n2: could not be used, so the existing lines stay");
    assertThat(conf.resolve("nodes.conf")).content().contains("\nNodeName=n2 ", "Nodes=n[1-3]");
    assertThat(conf.resolve("gres.conf")).content().contains("\nNodeName=n2 Name=gpu");
    assertThat(inFolder("--check").out()).startsWith("n2 could not be checked");

    inFolder("--force", "--remove=n2");
    assertThat(conf.resolve("nodes.conf")).content().contains("Nodes=n[1,3]").doesNotContain("n2");
  }

  @Test
  void keysAddedByHandSurviveTheNextRun() throws IOException {
    inFolder();
    Path nodes = conf.resolve("nodes.conf");
    Files.writeString(
        nodes, Files.readString(nodes).replace("Nodes=n[1-3]", "Nodes=n[1-3] MaxTime=60"));

    inFolder("--force");

    assertThat(nodes).content().containsPattern("PartitionName=gpu .* MaxTime=60");
  }

  @Test
  void soDoLinesAddedByHand() throws IOException {
    inFolder();
    Files.writeString(
        conf.resolve("nodes.conf"),
        "PartitionName=debug Nodes=n[1-2] MaxTime=5\n",
        StandardOpenOption.APPEND);
    Files.writeString(conf.resolve("cluster.conf"), "MaxJobCount=5\n", StandardOpenOption.APPEND);

    inFolder("--force", "--remove=n2");

    assertThat(conf.resolve("nodes.conf"))
        .content()
        .contains("\nPartitionName=debug Nodes=n1 MaxTime=5\n", "PartitionName=gpu Nodes=n[1,3]");
    assertThat(conf.resolve("cluster.conf")).content().containsOnlyOnce("MaxJobCount=5");
  }

  private String siteWith(String lines) throws IOException {
    return "--slurm-conf="
        + Files.writeString(
            site.resolve("slurm.conf"), "ClusterName=c\nSelectType=select/cons_tres\n" + lines);
  }

  @Test
  void aSitesOwnNodesConfIsNeverReplaced() throws IOException {
    Files.writeString(site.resolve("nodes.conf"), "NodeName=old Gres=gpu:2\n");

    Run run =
        slurm(siteWith("Include /etc/slurm-elsewhere/nodes.conf\n"), "--out=" + site, "--force");

    assertThat(site.resolve("nodes.conf")).hasContent("NodeName=old Gres=gpu:2");
    assertThat(site.resolve("README.txt")).content().contains("Include topoplan-nodes.conf");
    assertThat(run.err()).contains("covers the GPUs of old");
  }

  @Test
  void nodesThatAreTakenOverSettleAndAnotherJoinsThemWithoutADrain() throws IOException {
    slurm(siteWith("NodeName=n[1-2] RealMemory=1500\n"), "--nodes=n[1-2]", "--out=" + site);
    assertThat(site.resolve("README.txt")).content().contains("'n[1-2]' State=DRAIN");
    String installed = siteWith("Include cluster.conf\nInclude nodes.conf\n");

    assertThat(slurm(installed, "--nodes=n[1-2]", "--check").status()).isZero();
    assertThat(slurm(installed, "--nodes=n3").out()).contains("PartitionName=gpu Nodes=n[1-3]");
    assertThat(slurm(installed).out()).doesNotContain("DRAIN");
  }

  @Test
  void filesThatWereNeverInstalledDoNotCountAsTheClusters() throws IOException {
    String running = siteWith("TopologyPlugin=topology/tree\nNodeName=n1 Sockets=2 Gres=gpu:8\n");
    inFolder(running);
    String steps = Files.readString(conf.resolve("README.txt"));

    inFolder(running, "--force");
    assertThat(conf.resolve("README.txt")).hasContent(steps);
    assertThat(inFolder(running, "--check").out()).contains("is not installed");
    inFolder(running, "--force", "--nodes", "n[2-3]");
    assertThat(conf.resolve("nodes.conf")).content().doesNotContain("NodeName=n1", "NodeName=n[1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"slurm.conf", "cgroup.conf", "job_submit.lua"})
  void anEditedFileOfANewClusterIsNotReplaced(String name) throws IOException {
    inFolder("--new-cluster", "lab");
    String edited = Files.readString(conf.resolve(name)) + "Mine=1\n";
    Files.writeString(conf.resolve(name), edited);

    assertThat(inFolder("--new-cluster", "lab", "--force").err()).contains(name + " was edited");
    assertThat(conf.resolve(name)).hasContent(edited);
    assertThat(conf.resolve(name + ".new")).exists();
  }

  @Test
  void rulesThatWereAddedToTheInstalledScriptAreNotReplaced() throws IOException {
    inFolder("--new-cluster", "lab");
    Files.writeString(conf.resolve("job_submit.lua"), "mine = 1\n", StandardOpenOption.APPEND);

    assertThat(slurm("--slurm-conf", conf.resolve("slurm.conf").toString()).out())
        .contains("---- topoplan.lua ----", "Delete all but your own")
        .doesNotContain("---- job_submit.lua ----");
  }

  @Test
  void oneFileIsCheckedUnderAnyName() {
    String out = "--out=" + conf.resolve("gres.conf.j2");
    slurm("--file=gres.conf", out);

    assertThat(slurm("--file=gres.conf", out, "--check").status()).isZero();
  }

  @Test
  void oneFileComesAlone() {
    inFolder();

    assertThat(conf.resolve("gres.conf")).hasContent(slurm("--file=gres.conf").out());
    assertThat(slurm("--file=gres").err()).contains("gres.conf, nodes.conf");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "NodeName=DEFAULT CPUs=128 Boards=2 SocketsPerBoard=4|nodes.conf|CPUs=80 Boards=1"
            + " SocketsPerBoard=2 ",
        "PartitionName=DEFAULT Default=YES|nodes.conf| Default=NO",
        "PartitionName=gpu Nodes=old|nodes.conf|PartitionName=gpu-x8 ",
        "GresTypes=mps|cluster.conf|GresTypes=mps,gpu",
        "GresTypes=mps|README.txt|slurm.conf:4: delete GresTypes",
        "JobSubmitPlugins=require_timelimit|cluster.conf|JobSubmitPlugins=require_timelimit,lua",
        "AccountingStorageType=accounting_storage/slurmdbd|cluster.conf|AccountingStorageTRES=gres/gpu",
        "NodeName=n[3-4] CPUs=80 Weight=7|README.txt|Change the line to: NodeName=n4",
        "NodeName=n[3-4] CPUs=80 Weight=7|nodes.conf| Weight=7",
        "MaxMemPerCPU=1000|README.txt|MaxMemPerCPU=1000 holds"
      })
  void theFilesFitALineOfTheSites(String line, String file, String expected) throws IOException {
    Path slurmConf =
        Files.writeString(
            site.resolve("slurm.conf"),
            "ClusterName=c\nSelectType=select/cons_tres\nNodeName=old CPUs=4\n" + line + "\n");

    Run run = slurm("--slurm-conf=" + slurmConf, "--file=" + file);

    assertThat(run.out().replaceAll("\n# +", " ")).as(run.err()).contains(expected);
  }

  static List<Path> realSites() throws IOException {
    try (Stream<Path> folders =
        Files.list(Path.of(System.getProperty("topoplan.corpus"), "samples/slurm-sites"))) {
      return folders.sorted().toList();
    }
  }

  @Tag("corpus")
  @ParameterizedTest
  @MethodSource("realSites")
  void aRealSiteKeepsItsGresLinesAndItsPartitionsNames(Path folder) throws Exception {
    Path slurmConf = folder.resolve("slurm.conf");

    Run run = inFolder("--slurm-conf=" + slurmConf);

    assertThat(run.status()).as(run.err()).isZero();
    assertThat(values(conf.resolve("nodes.conf"), "PartitionName"))
        .hasSize(1)
        .doesNotContainAnyElementsOf(values(slurmConf, "PartitionName"));
    if (Files.exists(folder.resolve("gres.conf"))) {
      assertThat(values(conf.resolve("gres.conf"), "File"))
          .containsSubsequence(values(folder.resolve("gres.conf"), "File"));
    }
  }

  private static List<String> values(Path file, String key) throws Exception {
    return ConfigFile.read(file).lines().stream().flatMap(line -> line.get(key).stream()).toList();
  }

  @Tag("corpus")
  @Test
  void aDisplayCardIsNeverPooledWithTheOthers() {
    Path folder =
        Path.of(System.getProperty("topoplan.corpus")).resolveSibling("cases/slurm/display-card");
    List<String> args =
        Lists.newArrayList(
            "slurm",
            folder + "/topo.txt",
            folder + "/query.csv",
            "--nodes=ws",
            "--layout=1x16x2",
            "--memory=128G");

    Run unsure = Run.of(args.toArray(String[]::new));
    args.addAll(List.of("--assume-minors", "--leave-out=T400"));
    Run sure = Run.of(args.toArray(String[]::new));

    assertThat(unsure.out()).doesNotContain("\nNodeName=");
    assertThat(unsure.err()).contains("`nvidia-smi -q -x`", "--leave-out");
    assertThat(sure.out())
        .contains("Gres=gpu:a6000:2,nic:display:1", "Name=nic Type=display File=/dev/nvidia0");
  }
}
