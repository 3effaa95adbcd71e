package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * PyTorch, MVAPICH and GROMACS judge their scripts. docs/verification.md says how to install them.
 */
@Tag("launchers")
class HeavyLaunchersIT {
  private static final String ALL_REDUCE =
      """
      import os, socket, torch, torch.distributed as dist
      dist.init_process_group("gloo")
      total = torch.tensor([dist.get_rank() + 1])
      dist.all_reduce(total)
      os.write(1, f"at {dist.get_rank()} {socket.gethostname()} {sorted(os.sched_getaffinity(0))} {torch.get_num_threads()} {total.item()}\\n".encode())
      dist.destroy_process_group()
      """;

  @TempDir Path folder;

  private static String bin(String property) {
    assertThat(System.getProperty(property)).as("-D" + property).isNotNull();
    return System.getProperty(property) + "/bin";
  }

  /** Writes a script for a node that is this machine's first two CPUs. */
  private void write(String format, String... options) throws IOException {
    Path node =
        Files.writeString(folder.resolve("node.txt"), "# CPU,Core,Socket,Node\n0,0,0,0\n1,1,0,0\n");
    write("job.sh", node, format, options);
    Files.writeString(folder.resolve("sum.py"), ALL_REDUCE);
  }

  private void write(String name, Path node, String format, String... options) throws IOException {
    List<String> args =
        Lists.newArrayList("plan", node.toString(), "--gpus-per-rank=0", "--format", format);
    Collections.addAll(args, options);
    Run run = Run.of(args.toArray(String[]::new));
    assertThat(run.status()).as(run.err()).isZero();
    Files.writeString(folder.resolve(name), run.out());
  }

  private static List<String> reports(String output) {
    return output.lines().filter(line -> line.startsWith("at ")).sorted().toList();
  }

  private String shell(String property, String script) throws Exception {
    return Shell.run(
            folder,
            Map.of(
                "PATH",
                bin(property) + ":" + System.getenv("PATH"),
                "T",
                Run.ROOT + "/cli/target/bin/topoplan"),
            "sh",
            "-c",
            script)
        .out();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "sbatch|sbatch --wait -o out job.sh python sum.py; cat out",
        "torchrun|salloc -N2 --exclusive sh job.sh sum.py"
      })
  void twoHostsSumOverGloo(String format, String start) throws Exception {
    SlurmRig rig =
        SlurmRig.synthetic(folder, "22.05", "pack:1 [numa] core:2 pu:1", List.of(0), List.of(0))
            .generateFor("r10n1,r2n1");
    write(format, "--nodes=r10n1,r2n1", "--ranks=4");

    String output =
        rig.inSlurm(
            "export GLOO_SOCKET_IFNAME=lo PATH=" + bin("topoplan.pytorch") + ":$PATH\n" + start);

    assertThat(reports(output))
        .as(output)
        .containsExactly(
            "at 0 r10n1 [0] 1 10",
            "at 1 r10n1 [1] 1 10",
            "at 2 r2n1 [0] 1 10",
            "at 3 r2n1 [1] 1 10");
  }

  /**
   * torchrun sets one thread for several workers. Here both are planned on two cores, to tell that
   * from the plan's.
   */
  @Test
  void threadsFollowThePlanAndNotTorchrunButTheUser() throws Exception {
    write("wrapper", "--ranks=2");
    Files.writeString(
        folder.resolve("job.sh"),
        Files.readString(folder.resolve("job.sh"))
            .replaceAll("topoplan_cpus=[01] ", "topoplan_cpus=0-1 ")
            .replace("{OMP_NUM_THREADS-1}", "{OMP_NUM_THREADS-2}"));
    String start = "torchrun --standalone --nproc-per-node 2 --no-python sh job.sh python sum.py";

    assertThat(reports(shell("topoplan.pytorch", start)))
        .hasSize(2)
        .allMatch(line -> line.endsWith("[0, 1] 2 3"));
    assertThat(reports(shell("topoplan.pytorch", "OMP_NUM_THREADS=1 " + start)))
        .hasSize(2)
        .allMatch(line -> line.endsWith("[0, 1] 1 3"));
  }

  @Test
  void runBindsTorchrunsWorkers() throws Exception {
    write("wrapper", "--ranks=2");

    String output =
        shell(
            "topoplan.pytorch",
            "torchrun --standalone --nproc-per-node 2 --no-python $T run node.txt --gpus-per-rank 0"
                + " -- python sum.py");

    assertThat(reports(output))
        .as(output)
        .map(line -> line.replaceFirst("(at .) \\S+", "$1"))
        .containsExactly("at 0 [0] 1 3", "at 1 [1] 1 3");
  }

  @Test
  void mvapichKeepsTheBindingThroughMpiInit() throws Exception {
    write("wrapper", "--ranks=2");
    Files.writeString(
        folder.resolve("where.c"),
        """
        #define _GNU_SOURCE
        #include <mpi.h>
        #include <sched.h>
        #include <stdio.h>
        int main(void) {
          int rank;
          cpu_set_t cpus;
          MPI_Init(0, 0);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          sched_getaffinity(0, sizeof cpus, &cpus);
          printf("at %d %d%d\\n", rank, CPU_ISSET(0, &cpus), CPU_ISSET(1, &cpus));
          return MPI_Finalize();
        }
        """);

    String output =
        shell(
            "topoplan.mvapich", "mpicc -cc=gcc where.c -o where && mpiexec -n 2 sh job.sh ./where");

    assertThat(reports(output)).as(output).containsExactly("at 0 10", "at 1 01");
  }

  @Test
  void gromacsPinsAsPlannedInsideACpuset() throws Exception {
    Path node =
        Files.writeString(
            folder.resolve("node.txt"),
            IntStream.range(0, 16)
                .mapToObj(cpu -> "%s,%s,%s,%3$s\n".formatted(cpu, cpu % 8, cpu % 8 / 4))
                .collect(joining("", "# CPU,Core,Socket,Node\n", "")));
    write("lines.sh", node, "gromacs", "--ranks=1", "--cores-per-rank=2", "--free-cpus=6-7,14-15");
    Files.writeString(
        folder.resolve("conf.gro"),
        "argon\n"
            + "2\n"
            + "    1AR      AR    1   1.000   1.000   1.000\n"
            + "    2AR      AR    2   1.500   1.000   1.000\n"
            + "3 3 3\n");
    Files.writeString(
        folder.resolve("topol.top"),
        "[defaults]\n"
            + "1 2\n"
            + "[atomtypes]\n"
            + "AR 40 0 A 0.34 1\n"
            + "[moleculetype]\n"
            + "AR 0\n"
            + "[atoms]\n"
            + "1 AR 1 AR AR 1\n"
            + "[system]\n"
            + "argon\n"
            + "[molecules]\n"
            + "AR 2\n");
    Files.writeString(folder.resolve("grompp.mdp"), "nsteps = -1\n");
    Run prepared = Shell.run(folder, Map.of(), "gmx", "grompp", "-maxwarn", "9");
    assertThat(prepared.status()).as(prepared.out()).isZero();

    Shell.inVm(
        folder,
        "split",
        """
        echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/part
        echo 4-7,12-15 >/sys/fs/cgroup/part/cpuset.cpus
        echo $$ >/sys/fs/cgroup/part/cgroup.procs
        OMP_NUM_THREADS=7 sh lines.sh &
        until grep -qs 'Started mdrun' md.log; do kill -0 $!; sleep 1; done
        grep -h Cpus_allowed_list /proc/$(pgrep -x gmx)/task/*/status | cut -f2 >threads
        pkill -KILL -x gmx
        """);

    assertThat(Files.readAllLines(folder.resolve("md.log")))
        .filteredOn(line -> line.matches("(?i).*(pin|affinity).*"))
        .anyMatch(line -> line.startsWith("Pinning threads with a user-specified"));
    assertThat(Files.readAllLines(folder.resolve("threads"))).containsExactly("6", "7");
  }
}
