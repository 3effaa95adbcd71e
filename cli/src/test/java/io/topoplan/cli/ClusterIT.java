package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.collect.Streams;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Real launchers start a mapped job, and each rank says where it is. */
@Tag("slurm")
class ClusterIT {
  private static final String NODES = "gpu[01-18]";
  private static final String NETWORK =
      """
      SwitchName=s0 Nodes=gpu[01-06]
      SwitchName=s1 Nodes=gpu[07-12]
      SwitchName=s2 Nodes=gpu[13-18]
      SwitchName=top Switches=s[0-2]
      """;

  @TempDir Path folder;

  private static Run plan(SlurmRig rig, String format, String... options) {
    List<String> args = Lists.newArrayList("plan", "--format", format, "--memory-policy", "none");
    args.addAll(rig.sources());
    args.addAll(List.of(options));
    Run run = Run.of(args.toArray(String[]::new));
    assertThat(run.status()).as(run.err()).isZero();
    return run;
  }

  /**
   * The pretended nodes have CPUs that this machine lacks. So taskset only notes them, and the
   * rank's script reads them back from that note; AllLaunchersIT has a real kernel do both.
   */
  private void writeScript(String name, Run script) throws IOException {
    Files.writeString(
        folder.resolve(name),
        script
            .out()
            .replace(
                "taskset -pc \"$topoplan_cpus\" $$ >/dev/null 2>&1", "export CPUS=$topoplan_cpus")
            .replace("topoplan_read Cpus_allowed_list", "topoplan_has=${CPUS:-0-15}; :")
            .replace("read -r topoplan_has </sys/devices/system/cpu/online", "topoplan_has=0-15"));
    Files.writeString(
        folder.resolve("report.sh"),
        "echo \"at ${SLURM_PROCID:-$PMI_RANK} ${SLURMD_NODENAME:-$MPIR_CVAR_CH3_INTERFACE_HOSTNAME}"
            + " $CPUS $(echo $CUDA_VISIBLE_DEVICES | cut -d, -f$((TOPOPLAN_DEVICE + 1)))\"\n");
  }

  private static List<String> expected(Run plan) throws IOException {
    return Streams.stream(plan.json().get("ranks"))
        .map(
            rank ->
                String.join(
                    " ",
                    "at",
                    rank.get("rank").asText(),
                    rank.get("node").asText(),
                    rank.get("cpus").asText(),
                    rank.get("gpus").get(0).asText()))
        .toList();
  }

  private SlurmRig rig(String release) throws Exception {
    return SlurmRig.synthetic(
        folder,
        release,
        "pack:2 [numa] core:8 pu:1",
        List.of(0, 0, 0, 0, 1, 1, 1, 1),
        List.of(0, 1, 2, 3, 4, 5, 6, 7));
  }

  @ParameterizedTest
  @MethodSource("io.topoplan.cli.SlurmRig#releases")
  void slurmPutsEachOf144RanksWhereThePlanSays(String release) throws Exception {
    SlurmRig rig = rig(release).generateFor(NODES);
    String conf = Files.writeString(rig.file("topology.conf"), NETWORK).toString();
    String[] job = {"--switches", conf, "--pattern", "stencil:4x6x6"};
    writeScript("job.sh", plan(rig, "sbatch", job));

    String output =
        rig.inSlurm(
            "scontrol show topology >shown; sbatch --wait -o ranks job.sh sh report.sh; cat ranks;"
                + " srun -N18 -n144 sh -c 'echo block $SLURM_PROCID $SLURMD_NODENAME'",
            "TopologyPlugin=topology/tree");

    List<String> expected = expected(plan(rig, "json", job));
    assertThat(output.lines().filter(line -> line.startsWith("at ")))
        .as(output)
        .containsExactlyInAnyOrderElementsOf(expected);
    // Left to itself, Slurm does otherwise, so the check can fail.
    assertThat(output.lines().filter(line -> line.startsWith("block ")))
        .hasSize(144)
        .anyMatch(
            line ->
                expected.stream()
                    .noneMatch(rank -> rank.startsWith(line.replace("block", "at") + " ")));
    assertThat(expected(plan(rig, "json", "--switches", folder + "/shown", job[2], job[3])))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @MethodSource("io.topoplan.cli.SlurmRig#releases")
  void neitherTheHostsNamesNorTheOrderOfLeavesMovesARank(String release) throws Exception {
    String hosts = "r10n1,r2n1,a.cluster.example,r2n10";
    SlurmRig rig = rig(release).generateFor(hosts);
    Files.writeString(
        rig.file("topology.conf"),
        "SwitchName=s0 Nodes=r2n10,r2n1\n"
            + "SwitchName=s1 Nodes=a.cluster.example,r10n1\n"
            + "SwitchName=top Switches=s[0-1]\n");
    String[] job = {"--nodes", hosts, "--ranks", "32"};
    writeScript("job.sh", plan(rig, "sbatch", job));

    String output =
        rig.inSlurm(
            "sbatch --wait -o ranks job.sh sh report.sh; cat ranks",
            "TopologyPlugin=topology/tree");

    assertThat(output.lines().filter(line -> line.startsWith("at ")))
        .as(output)
        .containsExactlyInAnyOrderElementsOf(expected(plan(rig, "json", job)));
  }

  /** Open MPI binds to the pretended cores only in name, and tells each rank to which. */
  @Test
  void openMpiDoesTheSame() throws Exception {
    SlurmRig rig = rig("22.05").generateFor("gpu[1-4]");
    String[] job = {"--nodes", "gpu[1-4]", "--pattern", "tp=8,dp=4,order=dp-tp"};
    writeScript("job.sh", plan(rig, "mpirun", job));
    Files.writeString(
        folder.resolve("job.sh"),
        Files.readString(folder.resolve("job.sh"))
            .replace(
                "topoplan_rank=$OMPI",
                "export CPUS=$(hwloc-calc -i machine.xml --po -I pu \"core:$(grep -oP \"^rank"
                    + " $OMPI_COMM_WORLD_RANK=.*slot=\\K.*\" ranks | tr , -)\" | tr , -)\n"
                    + "topoplan_rank=$OMPI")
            .replace(
                "case $(\"$topoplan_mpirun\"",
                "cp \"$topoplan_files/rankfile\" ranks\ncase $(\"$topoplan_mpirun\"")
            .replace("\"$topoplan_cpus\" \"$topoplan_allowed\"", "0 0"));
    Files.writeString(
            folder.resolve("agent"),
            "#!/bin/sh\nhost=$1; shift\nexec unshare --uts sh -c \"hostname $host; $*\"\n")
        .toFile()
        .setExecutable(true);

    String output =
        rig.inSlurm(
            "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 MPIRUN=mpirun.openmpi"
                + " OMPI_MCA_plm_rsh_agent=$PWD/agent HWLOC_XMLFILE=$PWD/machine.xml\n"
                + "export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_if_base_retain_aliases=0\n"
                + "sh job.sh sh -c 'PMI_RANK=$OMPI_COMM_WORLD_RANK SLURMD_NODENAME=$(hostname) sh"
                + " report.sh'");

    assertThat(output.lines().filter(line -> line.startsWith("at ")))
        .as(output)
        .containsExactlyInAnyOrderElementsOf(expected(plan(rig, "json", job)));
  }

  @Test
  void mpichDoesTheSame() throws Exception {
    SlurmRig rig = rig("22.05");
    String[] job = {"--nodes", "gpu[1-4]", "--pattern", "tp=8,dp=4,order=dp-tp"};
    writeScript("job.sh", plan(rig, "mpich", job));

    // mpiexec dies of SIGPIPE if rank 0 ends before it was sent the end of standard input.
    Run run =
        Shell.run(
            folder,
            Map.of("MPIEXEC", "mpiexec.mpich", "HYDRA_LAUNCHER", "fork"),
            "sh",
            "job.sh",
            "sh",
            "-c",
            "sleep 3; sh report.sh");

    assertThat(run.out().lines())
        .containsExactlyInAnyOrderElementsOf(expected(plan(rig, "json", job)));
  }
}
