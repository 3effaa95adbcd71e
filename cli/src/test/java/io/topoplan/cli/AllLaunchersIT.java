package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Real launchers on a real kernel: each rank reports the CPUs and memory policy that it got. */
@Tag("vm")
class AllLaunchersIT {
  private static final String PROBE =
      """
      policy=$(awk '/stack/ {print $2; exit}' /proc/self/numa_maps)
      echo "$1 $TOPOPLAN_DEVICE $(awk '/^Cpus_allowed_list/ {print $2}' /proc/self/status) $policy $CUDA_VISIBLE_DEVICES" >"/tmp/seen.$1.$TOPOPLAN_DEVICE"
      """;

  private static final String WITHOUT_SLURM =
      """
      export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 MPIRUN=mpirun.openmpi MPIEXEC=mpiexec.mpich
      sh mpirun.sh sh probe.sh mpirun
      sh mpich.sh sh probe.sh mpich
      mpiexec.mpich -n 2 -bind-to core sh wrapper.sh sh probe.sh wrapper
      for rank in 0 1; do
        sh numactl.sh $rank sh probe.sh numactl
        sh cgroup.sh $rank sh probe.sh cgroup
      done
      # Two jobs have two cgroups, and only the one that is told to has its memory bound.
      mkfifo /tmp/go
      sh cgroup.sh 0 sh -c 'read -r _ </tmp/go; grep -h _allowed_list /proc/self/status' >jobs &
      exec 3>/tmp/go
      sh bound.sh 0 grep -h _allowed_list /proc/self/status >bound
      echo >&3
      wait
      cat bound >>jobs
      # With no cpuset, the job is still no more than what its launcher was given.
      if taskset -c "$PART" sh mpich.sh true; then exit 1; fi
      if taskset -c "$PART" mpiexec.mpich -n 2 sh wrapper.sh true; then exit 1; fi
      if numactl --membind=0 sh bound.sh 0 true; then exit 1; fi
      [[ $(numactl --membind=0 sh numactl.sh 1 awk '/stack/ {print $2}' /proc/self/numa_maps) == bind:0 ]]
      mkdir /sys/fs/cgroup/part
      echo "$PART" >/sys/fs/cgroup/part/cpuset.cpus
      (
        echo $BASHPID >/sys/fs/cgroup/part/cgroup.procs
        sh partial.sh sh probe.sh partial
        # MPICH leaves a rank unbound without a word, which the check in each rank must catch.
        if sh mpich.sh true; then exit 1; fi
        if LOCAL_RANK=0 sh wrapper.sh true; then exit 1; fi
      )
      bash slurm-in-vm.sh bash -eux in-slurm.sh
      cat /tmp/seen.* >seen
      """;

  private static final String IN_SLURM =
      """
      salloc --exclusive --gres=gpu:4 sh srun.sh sh probe.sh srun
      # A job with the second socket and its GPUs, which Slurm renumbers from 0.
      salloc --no-shell --gres=gpu:2 --gres-flags=enforce-binding -n1 -c8
      srun --gres=gpu:2 --gres-flags=enforce-binding -n2 -c4 --cpu-bind=none topoplan run --cores-per-rank 1 -- sh probe.sh run
      """;

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "split|0-1,8-9|4-5,12-13|5-7,13-15|5,13|6,14|4,12",
        "adjacent|0-3|8-11|10-15|10-11|12-13|8-9"
      })
  void everyRankGetsExactlyThePlansCpus(
      String siblings,
      String first,
      String second,
      String part,
      String fifthCore,
      String sixthCore,
      String fourthCore,
      @TempDir Path folder)
      throws Exception {
    String node = describeGuest(folder, siblings.equals("split"));
    for (String format : List.of("mpirun", "mpich", "wrapper", "numactl", "cgroup", "srun")) {
      write(
          folder.resolve(format + ".sh"),
          node,
          "--free-gpus=1,2",
          "--cores-per-rank=2",
          "--format=" + format);
    }
    write(
        folder.resolve("bound.sh"),
        node,
        "--free-gpus=2",
        "--cores-per-rank=2",
        "--memory-policy=bind",
        "--format=cgroup");
    Path confined = folder.resolve("confined.json");
    Files.writeString(
        confined,
        Run.of("show", node, "--format=json")
            .out()
            .replace("\"allowedCpus\": null", "\"allowedCpus\": \"" + part + "\""));
    write(
        folder.resolve("partial.sh"),
        confined.toString(),
        "--free-gpus=2,3",
        "--cores-per-rank=1",
        "--format=mpirun");
    Files.writeString(folder.resolve("probe.sh"), PROBE);
    Files.writeString(folder.resolve("in-slurm.sh"), IN_SLURM);

    Shell.inVm(folder, siblings, "PART=" + part + "\n" + WITHOUT_SLURM);

    assertThat(Files.readAllLines(folder.resolve("jobs")))
        .map(line -> line.split("\t")[1])
        .containsExactly(first, "0-1", second, "1");
    List<String> expected = new ArrayList<>();
    for (String launcher : List.of("mpirun", "mpich", "wrapper", "numactl", "cgroup", "srun")) {

      expected.add(launcher + " 0 " + first + " prefer:0 1,2");
      expected.add(launcher + " 1 " + second + " prefer:1 1,2");
    }
    Collections.addAll(
        expected,
        "partial 0 " + fifthCore + " prefer:1 2,3",
        "partial 1 " + sixthCore + " prefer:1 2,3");
    Collections.addAll(
        expected, "run 0 " + fourthCore + " prefer:1 0,1", "run 1 " + fifthCore + " prefer:1 0,1");
    assertThat(Files.readAllLines(folder.resolve("seen")))
        .containsExactlyInAnyOrderElementsOf(expected);
  }

  /** Plans are made outside the guest, where Java starts ten times as fast. */
  private static String describeGuest(Path folder, boolean split) throws IOException {
    StringBuilder text =
        new StringBuilder(
            "GPU0 GPU1 GPU2 GPU3 NUMA Affinity\n"
                + "GPU0 X PIX SYS SYS 0\n"
                + "GPU1 PIX X SYS SYS 0\n"
                + "GPU2 SYS SYS X PIX 1\n"
                + "GPU3 SYS SYS PIX X 1\n"
                + "# CPU,Core,Socket,Node\n");
    for (int cpu = 0; cpu < 16; cpu++) {
      int core = split ? cpu % 8 : cpu / 2;
      text.append(cpu + "," + core + "," + core / 4 + "," + core / 4 + "\n");
    }
    return Files.writeString(folder.resolve("guest.txt"), text).toString();
  }

  private static void write(Path script, String... arguments) throws IOException {
    Run run = Run.of(Lists.asList("plan", arguments).toArray(String[]::new));
    assertThat(run.status()).as(run.err()).isZero();
    Files.writeString(script, run.out());
  }
}
