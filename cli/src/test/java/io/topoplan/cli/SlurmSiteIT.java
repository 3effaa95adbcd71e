package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Real Slurm judges the files that are fitted to a cluster with its own configuration. */
@Tag("slurm")
@ParameterizedClass
@MethodSource("io.topoplan.cli.SlurmRig#releases")
class SlurmSiteIT {
  private static final String SLURM_CONF =
      """
      ClusterName=site
      SelectType=select/cons_tres
      SelectTypeParameters=CR_Core_Memory,CR_ONE_TASK_PER_CORE
      GresTypes=gpu
      JobSubmitPlugins=lua
      DefMemPerCPU=20
      NodeName=DEFAULT CPUs=80 Boards=1 SocketsPerBoard=2 CoresPerSocket=20 ThreadsPerCore=2 RealMemory=3000 CoreSpecCount=2 Gres=gpu:v100:8 Feature=v100
      NodeName=v[01-18]
      PartitionName=DEFAULT Default=YES MaxTime=60
      PartitionName=all Nodes=ALL Default=NO
      PartitionName=gpu Nodes=v[01-18]
      """;

  private static final String SUBMIT_SCRIPT =
      """
      function slurm_job_submit(job, partitions, uid)
        if job.name == "forbidden" then return slurm.ERROR end
        job.comment = "seen"
        return slurm.SUCCESS
      end
      function slurm_job_modify(job, record, partitions, uid) return slurm.SUCCESS end
      """;

  @Parameter String release;
  @TempDir Path folder;

  private static void append(Path file, String text) throws IOException {
    Files.writeString(file, Files.readString(file) + text);
  }

  private SlurmRig machine(Path where, String cpus) throws Exception {
    Files.createDirectories(where.resolve("conf"));
    return SlurmRig.synthetic(
        where, release, cpus, List.of(0, 0, 0, 0, 1, 1, 1, 1), List.of(0, 1, 2, 3, 4, 5, 6, 7));
  }

  @Test
  void twoH100NodesJoinEighteenV100NodesWhoseJobsArePlacedAsBefore() throws Exception {
    SlurmRig site = machine(folder, "pack:2 [numa] core:20 pu:2");
    Files.writeString(site.file("slurm.conf"), SLURM_CONF);
    Files.writeString(site.file("job_submit.lua"), SUBMIT_SCRIPT);
    Files.writeString(
        site.file("gres.conf"),
        "Name=gpu Type=v100 File=/dev/nvidia[0-3] Cores=0-19\n"
            + "Name=gpu Type=v100 File=/dev/nvidia[4-7] Cores=20-39\n");
    String oldJobs =
        Stream.of(
                "--gres=gpu:1",
                "--gres=gpu:2",
                "-N2 --gres=gpu:4",
                "--gpus=3",
                "-c6",
                "-p all --gres=gpu:2",
                "-p all -n4",
                "--gres=gpu:8")
            .map(request -> "start " + request + "\n")
            .collect(joining());
    List<List<SlurmRig.Job>> before = site.run(oldJobs);

    SlurmRig fresh =
        machine(folder.resolve("new"), "pack:2 [numa] core:48 pu:2")
            .withLinks(Collections.nCopies(8, "iiiiiiii"));
    Path driver = fresh.folder.resolve("information.txt");
    Files.writeString(driver, Files.readString(driver).replace("A100", "H100"));
    fresh.generateFor("h[1-2]", "--slurm-conf", site.file("slurm.conf").toString());
    for (String name : List.of("gres.conf", "nodes.conf", "cluster.conf", "topoplan.lua")) {
      Files.writeString(site.file(name), Files.readString(fresh.file(name)));
    }
    append(site.file("slurm.conf"), "Include cluster.conf\nInclude nodes.conf\n");
    append(site.file("job_submit.lua"), dofile(fresh));
    site.rigOptions.addAll(List.of("--xml", "h[1-2]=" + fresh.xml));

    List<List<SlurmRig.Job>> after =
        site.run(
            oldJobs
                + "start -p gpu-h100 --gres=gpu:8 --hint=nomultithread\n"
                + "start -p gpu-h100 -C h100 --gres=gpu:h100:1\n"
                + "start -p gpu-h100 -J forbidden --gres=gpu:1\n"
                + "[[ $(sinfo -hN -o %N | sort -u | wc -l) == 20 && $(squeue -h -o %k | sort -u) =="
                + " seen ]]");

    assertThat(before).hasSize(8).noneMatch(List::isEmpty);
    assertThat(after.subList(0, 8)).isEqualTo(before);
    assertThat(after.get(8).get(0).gpus()).hasToString("0-7");
    assertThat(after.get(9).get(0).hosts()).containsExactly("h2");
    assertThat(after.get(10)).isEmpty();
    assertThat(
            Run.of(
                    fresh
                        .command(
                            "h[1-2]", "--slurm-conf", site.file("slurm.conf").toString(), "--check")
                        .toArray(String[]::new))
                .status())
        .isZero();
  }

  /** Returns the line that the steps say to add to the site's script. */
  private static String dofile(SlurmRig rig) throws IOException {
    String steps = Files.readString(rig.file("README.txt"));
    return Pattern.compile("dofile.*").matcher(steps).results().findAny().orElseThrow().group();
  }

  @Test
  void aMixedFleetStartsAsANewClusterAndEachJobFindsItsKind() throws Exception {
    SlurmRig rig = machine(folder, "pack:2 [numa] core:20 pu:2");
    Path fleet = Files.createDirectories(folder.resolve("fleet"));
    for (String host : List.of("a1", "v1", "ws", "cpu1")) {
      Path node = Files.createDirectories(fleet.resolve(host));
      Files.copy(rig.xml, node.resolve("machine.xml"));
      if (!host.equals("cpu1")) {
        String driver = Files.readString(folder.resolve("information.txt"));
        Files.copy(folder.resolve("hints.xml"), node.resolve("hints.xml"));
        Files.writeString(
            node.resolve("information.txt"),
            host.equals("ws")
                ? driver.replaceFirst("A100", "T400")
                : host.equals("v1") ? driver.replace("A100", "V100") : driver);
      }
    }
    // The partition whose name comes first has the largest share of CPUs.
    SlurmRig large = machine(folder.resolve("large"), "pack:2 [numa] core:48 pu:2");
    Files.copy(large.xml, fleet.resolve("a1/machine.xml"), StandardCopyOption.REPLACE_EXISTING);
    rig.rigOptions.addAll(List.of("--xml", "a1=" + large.xml));
    Run run =
        Run.of(
            "slurm",
            "--fleet",
            fleet.toString(),
            "--new-cluster",
            "lab",
            "--leave-out",
            "T400",
            "--memory",
            "4G",
            "--slurm-version",
            rig.version(),
            "--out",
            folder + "/conf");
    assertThat(run.status()).as(run.err()).isZero();

    assertThat(
            rig.submit(
                List.of(
                    "--gres=gpu:v100:2",
                    "--gres=gpu:a100:8",
                    "--gres=gpu:a100:7",
                    "-c2",
                    "-C a100 --gres=gpu:1",
                    "--gres=gpu:6")))
        .map(job -> job.hosts().get(0))
        .containsExactly("v1", "a1", "ws", "cpu1", "v1");
  }

  /** slurmd takes its GPUs from fake_gpus.conf as it would from NVML, and matches them by name. */
  @Test
  void migInstancesAreCountedByProfile() throws Exception {
    SlurmRig rig =
        SlurmRig.synthetic(
            folder, release, "pack:1 [numa] core:16 pu:1", List.of(0, 0), List.of(0, 1));
    List<String> profiles = List.of("3g.20gb", "1g.5gb", "1g.5gb+me", "1g.5gb");
    StringBuilder listing =
        new StringBuilder("GPU 0: NVIDIA A100 (UUID: GPU-00000000-0000-4000-8000-000000000000)\n");
    StringBuilder detected = new StringBuilder("nvidia_a100|16|0-15|(null)|/dev/nvidia1\n");
    for (int index = 0; index < profiles.size(); index++) {
      listing.append(
          "  MIG %s Device  %s: (UUID: MIG-0000000%2$s-0000-4000-8000-000000000000)\n"
              .formatted(profiles.get(index), index));
      detected.append(
          "nvidia_a100_%s|16|0-15|(null)|/dev/nvidia%s\n"
              .formatted(profiles.get(index), 2 + index));
    }
    rig.addSource(
        "list.txt",
        listing + "GPU 1: NVIDIA A100 (UUID: GPU-00000001-0000-4000-8000-000000000000)\n");
    rig.generate();
    assertThat(rig.file("gres.conf")).content().contains("\nNodeName=gpu01 AutoDetect=nvml\n");
    // These builds have no NVML plugin.
    Files.writeString(rig.file("gres.conf"), "");
    Files.writeString(rig.file("fake_gpus.conf"), detected);

    assertThat(
            rig.submit(
                List.of(
                    "--gres=gpu:1g.5gb:2",
                    "--gres=gpu:1g.5gb:1",
                    "--gres=gpu:1g.5gb+me:1",
                    "--gres=gpu:3g.20gb:1",
                    "--gres=gpu:a100:1")))
        .map(job -> job.gpus().size())
        .containsExactly(2, 1, 1, 1);
  }
}
