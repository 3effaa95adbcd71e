package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import io.topoplan.model.CpuSet;
import io.topoplan.slurm.HostList;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Real Slurm on a pretended node, configured from generated files. hwloc says where things are. */
final class SlurmRig {
  /** What Slurm gave a job on some hosts: its threads, and its GPUs' places in gres.conf. */
  record Job(List<String> hosts, CpuSet threads, CpuSet gpus) {}

  /** Defines the shell functions that start a job and say what it got, and that end jobs. */
  static final String FUNCTIONS =
      """
      start() {
        echo "job $*"
        id=$(salloc --no-shell -I "$@" 2>&1 | grep -oP 'Granted job allocation \\K\\d+') &&
          scontrol -d show job "$id" | grep CPU_IDs
        true
      }
      end() { scancel "$@"; while [[ $(squeue -h "$@") ]]; do sleep 0.02; done; }
      """;

  private static final Pattern ALLOCATION =
      Pattern.compile("Nodes=(\\S+) CPU_IDs=(\\S+) Mem=\\d+ GRES=(.*)");
  private static final Pattern INDEXES = Pattern.compile("IDX:([\\d,-]+)");

  final Path folder;
  final Path xml;
  private final String release;
  private final List<String> sources = new ArrayList<>();

  /** The NUMA node of each GPU of a synthetic machine. */
  final List<Integer> numaNodes = new ArrayList<>();

  private final List<Integer> packages = new ArrayList<>();

  /** Further arguments of the rig's script, such as other hosts' hardware. */
  final List<String> rigOptions = new ArrayList<>();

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
    rig.numaNodes.addAll(nodes);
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

  String version() {
    return release.split("=")[0];
  }

  SlurmRig generateFor(String nodes, String... options) {
    Run run = Run.of(command(nodes, options).toArray(String[]::new));
    assertThat(run.status()).as(run.err()).isZero();
    return this;
  }

  List<String> command(String nodes, String... options) {
    List<String> args =
        Lists.newArrayList(
            "slurm",
            "--nodes",
            nodes,
            "--memory",
            "4G",
            "--slurm-version",
            version(),
            "--out",
            folder + "/conf",
            "--force");
    args.addAll(sources);
    args.addAll(List.of(options));
    return args;
  }

  /**
   * Runs a script against Slurm, and returns its output. Without a slurm.conf among the files, it
   * gets one that includes the generated files and has these settings.
   */
  String inSlurm(String script, String... settings) throws Exception {
    Run run = tryInSlurm(script, settings);
    assertThat(run.status()).as(run.out()).isZero();
    assertThat(run.out()).contains(" " + version() + ".");
    return run.out();
  }

  /** Does the same, where Slurm may refuse the files or the script may fail. */
  Run tryInSlurm(String script, String... settings) throws Exception {
    if (!Files.exists(file("slurm.conf"))) {
      String includes = "ClusterName=rig\nInclude cluster.conf\nInclude nodes.conf\n";
      Files.writeString(file("slurm.conf"), includes + String.join("\n", settings));
    }
    Files.writeString(folder.resolve("script.sh"), "scontrol -V\n" + FUNCTIONS + script);
    List<String> command =
        Lists.newArrayList(
            Shell.RIGS + "/slurm-rig.sh", "--conf", folder + "/conf", "--xml", xml.toString());
    if (release.contains("=")) {
      command.addAll(List.of("--root", release.split("=")[1]));
    }
    command.addAll(rigOptions);
    command.addAll(List.of("--", "bash", "script.sh"));
    return Shell.run(folder, Map.of("HWLOC_HIDE_ERRORS", "2"), command.toArray(String[]::new));
  }

  /** Submits these requests one after the other, and returns what those that started got. */
  List<Job> submit(List<String> requests) throws Exception {
    return jobs(
        inSlurm(requests.stream().map(request -> "start " + request).collect(joining("\n"))));
  }

  /** Runs a script, and returns for each of its calls of {@code start} what the job got. */
  List<List<Job>> run(String script) throws Exception {
    return Splitter.on("\njob ")
        .splitToStream(inSlurm(script))
        .skip(1)
        .map(SlurmRig::jobs)
        .toList();
  }

  private static List<Job> jobs(String output) {
    return ALLOCATION
        .matcher(output)
        .results()
        .map(
            job ->
                new Job(
                    HostList.expand(job.group(1)),
                    CpuSet.parse(job.group(2)),
                    indexes(job.group(3))))
        .toList();
  }

  private static CpuSet indexes(String gres) {
    return CpuSet.parse(
        INDEXES.matcher(gres).results().map(found -> found.group(1)).collect(joining(",")));
  }

  /** Adds a matrix with this many NVLinks between each two GPUs, one row of digits for each. */
  SlurmRig withLinks(List<String> rows) throws IOException {
    StringBuilder matrix = new StringBuilder();
    IntStream.range(0, rows.size()).forEach(gpu -> matrix.append("\tGPU" + gpu));
    for (int gpu = 0; gpu < rows.size(); gpu++) {
      matrix.append("\nGPU" + gpu);
      for (int other = 0; other < rows.size(); other++) {
        int links = Character.getNumericValue(rows.get(gpu).charAt(other));
        String pcie = numaNodes.get(gpu).equals(numaNodes.get(other)) ? "NODE" : "SYS";
        matrix.append('\t').append(gpu == other ? "X" : links > 0 ? "NV" + links : pcie);
      }
    }
    addSource("topo.txt", matrix + "\n");
    return this;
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
