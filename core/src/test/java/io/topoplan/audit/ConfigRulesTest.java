package io.topoplan.audit;

import static io.topoplan.audit.Level.ERROR;
import static io.topoplan.audit.Level.WARNING;
import static io.topoplan.audit.Scene.dgx1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Topology;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.SlurmVersion;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ConfigRulesTest {
  private static final String NODE =
      "NodeName=a Sockets=2 CoresPerSocket=20 ThreadsPerCore=2 Gres=gpu:8";

  private static Scene cores(Scene scene, String first, String second) {
    return scene
        .slurm(NODE)
        .gres(
            "Name=gpu File=/dev/nvidia[0-3] Cores=" + first,
            "Name=gpu File=/dev/nvidia[4-7] Cores=" + second);
  }

  private static Scene version(String release) {
    return new Scene().and(audit -> audit.slurmVersion(SlurmVersion.parse(release)));
  }

  @Test
  void gresCoresOutOfRange() {
    assertThat(
            cores(new Scene(), "0-19,40-59", "20-39").fires("gres-cores-out-of-range", ERROR).fix())
        .endsWith("\nName=gpu File=/dev/nvidia[0-3] Cores=0-19");
    cores(new Scene(), "0-19", "20-39").passes("gres-cores-out-of-range");
  }

  @Test
  void gresCoresNotSocket() {
    String rule = "gres-cores-not-socket";
    cores(version("24.11"), "0-9", "20-39").fires(rule, ERROR);
    cores(version("23.11"), "0-9", "20-39").fires(rule, WARNING);
    String four = "NodeName=a Sockets=4 CoresPerSocket=10 Gres=gpu:1";
    version("25.11").slurm(four).gres("Name=gpu File=/dev/nvidia0 Cores=0-19").fires(rule, ERROR);

    Scene.on(Fixtures.machine("dgx-a100"))
        .and(audit -> audit.slurmVersion(SlurmVersion.parse("24.11")))
        .slurm("ClusterName=c", "NodeName=a Sockets=8 CoresPerSocket=16 Gres=gpu:1")
        .gres("Name=gpu File=/dev/nvidia0 Cores=48-63")
        .fires(rule, ERROR);

    version("24.11").slurm(four).gres("Name=gpu File=/dev/nvidia0 Cores=0-19").passes(rule);
    cores(version("26.05"), "0-39", "20-39").passes(rule);
    cores(version("24.11").slurm("SlurmdParameters=numa_node_as_socket"), "0-9", "30-39")
        .passes(rule);
  }

  @Test
  void gresCoresWrongSocket() {
    String rule = "gres-cores-wrong-socket";
    assertThat(cores(dgx1(), "20-39", "0-19").fires(rule, ERROR).fix())
        .endsWith("nvidia[0-3] Cores=0-19\nName=gpu File=/dev/nvidia[4-7] Cores=20-39");
    cores(
            Scene.on(
                Scene.withGpus(
                    Scene.DGX1,
                    gpu -> gpu.toBuilder().minor(new DeviceMinor(gpu.id().index() ^ 4)))),
            "20-39",
            "0-19")
        .passes(rule);
    cores(Scene.on(Fixtures.machine("dgx1-v100")), "20-39", "0-19").cannotCheck(rule);
    assertThat(cores(Scene.on(Fixtures.machine("dgx1-v100")), "20-39", "0-19").report().seen())
        .anyMatch(line -> line.startsWith("Cores= may name the wrong sockets"));
    assertThat(cores(dgx1(), "0-19", "20-39").report().seen()).isEmpty();
  }

  @Test
  void gresKeyUnknown() {
    String rule = "gres-key-unknown";
    assertThat(new Scene().gres("Name=gpu File=/dev/nvidia0 Core=0-3").fires(rule, ERROR).text())
        .contains("'Core'");
    new Scene().gres(NODE).fires(rule, ERROR);
    new Scene()
        .gres("AutoDetect=off", "nodename=a NAME=gpu Files=/dev/nvidia0 CPUs=0")
        .passes(rule);
  }

  @Test
  void gresConfIsNotTakenForSlurmConf() {
    assertThatThrownBy(
            () -> Audit.create().slurmConf(ConfigFile.read(Source.of("g", "\nName=gpu"))).run())
        .isInstanceOf(InputException.class)
        .hasMessageStartingWith("g:2: was given as slurm.conf");
  }

  @Test
  void gresCountMismatch() {
    String rule = "gres-count-mismatch";
    assertThat(
            new Scene().slurm(NODE).gres("Name=gpu File=/dev/nvidia[0-6]").fires(rule, ERROR).fix())
        .endsWith("Gres=gpu:7");
    new Scene()
        .slurm(NODE.replace("gpu:8", "gpu:a100:8"))
        .gres("Name=gpu Type=v100 File=/dev/nvidia[0-7]")
        .fires(rule, ERROR);
    new Scene()
        .gres("Name=gpu File=/dev/nvidia[0-1]", "Name=gpu File=/dev/nvidia1")
        .fires(rule, ERROR);
    dgx1().slurm(NODE).gres("Name=gpu File=/dev/nvidia[1-8]").fires(rule, ERROR);
    dgx1().slurm(NODE.replace("gpu:8", "gpu:a100:8")).gres("AutoDetect=nvml").fires(rule, ERROR);
    Scene.on(Scene.withGpus(Scene.DGX1, gpu -> gpu.toBuilder().migEnabled(false)))
        .slurm(NODE.replace("gpu:8", "gpu:1g.5gb:56"))
        .fires(rule, ERROR);

    dgx1()
        .slurm(NODE.replace("gpu:8", "gpu:v100:8,mps:800"), "NodeName=login CPUs=8")
        .gres("AutoDetect=nvml", "Name=mps Count=100 File=/dev/nvidia[0-7]")
        .passes(rule);
    dgx1()
        .slurm(NODE.replace("gpu:8", "gpu:fast:8"))
        .gres("Name=gpu Type=fast File=/dev/nvidia[0-7]")
        .passes(rule);
  }

  @Test
  void oneNodesEvidenceIsNotHeldAgainstAnotherKind() {
    String other = "NodeName=b Sockets=1 CoresPerSocket=8 Gres=gpu:t4:1";
    assertThat(cores(new Scene().slurm(other), "0-19", "20-39").report().findings()).isEmpty();
    dgx1()
        .scontrol(
            "JobId=1 Nodes=a CPU_IDs=0-1 Mem=0 GRES=gpu:v100:1(IDX:0)",
            "JobId=2 Nodes=b CPU_IDs=0-1 Mem=0 GRES=gpu:a100:1(IDX:7)",
            "JobId=3 Nodes=a CPU_IDs=2-3 Mem=0 GRES=gpu:1g.5gb:1(IDX:6)")
        .passes("cpuset-misses-gpu");
  }

  @Test
  void gresLinksInvalid() throws InputException {
    String rule = "gres-links-invalid";
    Topology bridged =
        Fixtures.parse(
            "GPU0 GPU1 GPU2 CPU Affinity\n"
                + "GPU0 X NV4 SYS 0-7\n"
                + "GPU1 NV4 X SYS 0-7\n"
                + "GPU2 SYS SYS X 8-15\n");
    Function<String, Scene> links =
        first ->
            Scene.on(bridged)
                .gres(
                    "Name=gpu File=/dev/nvidia2 Links=" + first, "Name=gpu File=/dev/nvidia[0-1]");
    Stream.of("0,4,0", "-1,4", "-1,-1,0", "-1,0,4", "-1,x,0")
        .forEach(wrong -> links.apply(wrong).fires(rule, WARNING));
    Stream.of("-1,4,0", "-1,,1,0").forEach(right -> links.apply(right).passes(rule));
  }

  @Test
  void nodeLayoutMismatch() {
    String rule = "node-layout-mismatch";
    assertThat(dgx1().slurm("NodeName=a CPUs=80 Gres=gpu:8").fires(rule, ERROR).fix())
        .endsWith(NODE);
    dgx1()
        .scontrol("NodeName=a Arch=x86_64 CoresPerSocket=1", "   Sockets=80 ThreadsPerCore=1")
        .fires(rule, ERROR);
    dgx1().slurm(NODE.replace("Sockets=2", "Boards=2 SocketsPerBoard=1")).passes(rule);
    dgx1().slurm(NODE + " Boards=2").passes(rule);
    dgx1().slurm(NODE + " CPUs=40 RealMemory=1000").passes(rule);
    Scene.on(Fixtures.machine("dgx-a100"))
        .slurm("NodeName=a Sockets=8 CoresPerSocket=16 ThreadsPerCore=2 Gres=gpu:8")
        .passes(rule);
    dgx1().slurm(NODE, "NodeName=b Sockets=1 CoresPerSocket=8 Gres=gpu:1").cannotCheck(rule);
  }

  @Test
  void cgroupNotEnforced() {
    String rule = "cgroup-not-enforced";
    new Scene().slurm(NODE, "TaskPlugin=task/affinity").fires(rule, WARNING);
    new Scene()
        .slurm(NODE, "TaskPlugin=task/cgroup")
        .cgroup("ConstrainCores=yes")
        .fires(rule, WARNING);
    new Scene()
        .slurm(NODE, "TaskPlugin=task/none", "PartitionName=p Nodes=a OverSubscribe=EXCLUSIVE")
        .passes(rule);
    new Scene().slurm(NODE).cgroup("ConstrainCores=yes", "ConstrainDevices=yes").cannotCheck(rule);
  }
}
