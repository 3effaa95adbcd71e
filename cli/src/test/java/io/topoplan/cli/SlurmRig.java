package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import io.topoplan.model.CpuSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Real Slurm on a pretended node, configured from generated files. hwloc says where things are. */
final class SlurmRig {
  /** What Slurm gave a job: its threads, and its GPUs' places in gres.conf. */
  record Job(CpuSet threads, CpuSet gpus) {}

  private static final Pattern ALLOCATION = Pattern.compile("CPU_IDs=(\\S+) Mem=\\d+ GRES=(.*)");
  private static final Pattern INDEXES = Pattern.compile("IDX:([\\d,-]+)");

  /** The rig has no cgroups; the virtual machine tests these. */
  private static final Pattern NEEDS_CGROUPS =
      Pattern.compile("(TaskPlugin|ProctrackType|PrologFlags)=.*");

  final Path folder;
  final Path xml;
  private final String release;
  private final List<String> sources = new ArrayList<>();

  private final List<Integer> packages = new ArrayList<>();

  /** {@code release} is a version, or a version, = and the folder that slurm-unpack.sh made. */
  SlurmRig(Path folder, String release, Path xml) {
    this.folder = folder;
    this.release = release;
    this.xml = xml;
    sources.add(xml.toString());
  }

  static List<String> releases() {
    return List.of(System.getProperty("topoplan.slurm", "22.05").split(","));
  }

  /**
   * Makes a machine from hwloc's synthetic description, with a GPU on each of the given NUMA nodes.
   */
  static SlurmRig synthetic(
      Path folder, String release, String description, List<Integer> nodes, List<Integer> minors)
      throws Exception {
    SlurmRig rig = new SlurmRig(folder, release, folder.resolve("machine.xml"));
    rig.shell("lstopo-no-graphics", "-i", description, rig.xml.toString());
    StringBuilder hints = new StringBuilder("<system version=\"1\">\n");
    StringBuilder driver = new StringBuilder();
    for (int gpu = 0; gpu < nodes.size(); gpu++) {
      String address = "0000:" + (10 + gpu) + ":00.0";
      hints.append(
          "<cpu numaid=\""
              + nodes.get(gpu)
              + "\"><pci busid=\""
              + address
              + "\" class=\"0x030200\"/></cpu>\n");
      driver.append(
          "Model: NVIDIA A100\nBus Location: "
              + address
              + "\nDevice Minor: "
              + minors.get(gpu)
              + "\n");
      rig.packages.add(
          Integer.valueOf(rig.calc("--pi", "-I", "package", "numa:" + nodes.get(gpu))));
    }
    rig.addSource("hints.xml", hints + "</system>\n");
    rig.addSource("information.txt", driver.toString());
    return rig;
  }

  /** Takes a machine whose XML has its GPUs. */
  static SlurmRig real(Path folder, String release, Path xml) throws Exception {
    SlurmRig rig = new SlurmRig(folder, release, xml);
    JsonNode gpus = Run.of("show", xml.toString(), "--format", "json").json().get("gpus");
    for (JsonNode gpu : gpus) {
      // A second vendor's card is not configured.
      if (gpu.get("vendor").equals(gpus.at("/0/vendor"))) {
        rig.packages.add(
            Integer.valueOf(rig.calc("-I", "package", "pci=" + gpu.get("pci").asText())));
      }
    }
    return rig;
  }

  void addSource(String name, String text) throws IOException {
    sources.add(Files.writeString(folder.resolve(name), text).toString());
  }

  private String shell(String... command) throws Exception {
    Run run = Shell.run(folder, Map.of("HWLOC_HIDE_ERRORS", "2"), command);
    assertThat(run.status()).as(run.out()).isZero();
    return run.out().strip();
  }

  String calc(String... arguments) throws Exception {
    return shell(
        Stream.concat(Stream.of("hwloc-calc", "-i", xml.toString()), Stream.of(arguments))
            .toArray(String[]::new));
  }

  int gpus() {
    return packages.size();
  }

  Path file(String name) {
    return folder.resolve("conf").resolve(name);
  }

  SlurmRig generate(String... options) {
    return generateFor("gpu01", options);
  }

  List<String> sources() {
    return sources;
  }

  SlurmRig generateFor(String nodes, String... options) {
    List<String> args =
        Lists.newArrayList(
            "slurm",
            "--nodes",
            nodes,
            "--memory",
            "4G",
            "--slurm-version",
            release.split("=")[0],
            "--out",
            folder + "/conf",
            "--force");
    args.addAll(sources);
    args.addAll(List.of(options));
    Run run = Run.of(args.toArray(String[]::new));
    assertThat(run.status()).as(run.err()).isZero();
    return this;
  }

  /** Runs a script against Slurm, with every generated setting on, and returns its output. */
  String inSlurm(String script, String... rigOptions) throws Exception {
    List<String> command =
        Lists.newArrayList(
            Shell.RIGS.resolve("slurm-rig.sh").toString(),
            "--xml",
            xml.toString(),
            "--gres",
            file("gres.conf").toString());
    command.addAll(
        List.of("--file", file("job_submit.lua").toString(), "--set", "JobSubmitPlugins=lua"));
    for (String line :
        Iterables.concat(
            Files.readAllLines(file("nodes.conf")), Files.readAllLines(file("cluster.conf")))) {
      if (!line.isEmpty() && !line.startsWith("#") && !NEEDS_CGROUPS.matcher(line).matches()) {
        command.addAll(List.of(line.startsWith("NodeName=") ? "--node" : "--set", line));
      }
    }
    if (release.contains("=")) {
      command.addAll(List.of("--root", release.split("=")[1]));
    }
    command.addAll(List.of(rigOptions));
    command.addAll(List.of("--", "bash", "-c", "scontrol -V; " + script));
    String output = shell(command.toArray(String[]::new));
    assertThat(output).contains(" " + release.split("=")[0] + ".");
    return output;
  }

  /** Returns what the jobs that could start got. */
  List<Job> submit(List<String> requests) throws Exception {
    String output =
        inSlurm(
            requests.stream()
                .map(request -> "salloc --no-shell -I " + request)
                .collect(joining("; ", "", "; scontrol -d show job")));
    return ALLOCATION
        .matcher(output)
        .results()
        .map(
            job ->
                new Job(
                    CpuSet.parse(job.group(1)),
                    CpuSet.parse(
                        INDEXES
                            .matcher(job.group(2))
                            .results()
                            .map(found -> found.group(1))
                            .filter(list -> !list.isEmpty())
                            .collect(joining(",")))))
        .toList();
  }

  /** Slurm's threads are hwloc's logical PUs. */
  boolean isNear(Job job) throws Exception {
    List<String> arguments = Lists.newArrayList("-I", "package");
    job.threads().ranges().forEach(range -> arguments.add("pu:" + range));
    return calc(arguments.toArray(String[]::new))
        .equals(String.valueOf(packages.get(job.gpus().first())));
  }

  /**
   * Fills the node with one-GPU jobs, and returns how many have their cores on their GPU's package.
   */
  int nearJobsOnAFullNode() throws Exception {
    List<Job> jobs = submit(Collections.nCopies(gpus(), "--gres=gpu:1"));
    assertThat(jobs).hasSize(gpus());
    int near = 0;
    for (Job job : jobs) {
      near += isNear(job) ? 1 : 0;
    }
    return near;
  }
}
