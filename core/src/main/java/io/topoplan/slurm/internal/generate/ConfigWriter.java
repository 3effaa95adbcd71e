package io.topoplan.slurm.internal.generate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.topoplan.internal.SafeText;
import io.topoplan.model.internal.RangeList;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.SocketLayout;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/** Writes the generated files. Those that hardly vary are resources beside this class. */
public final class ConfigWriter {
  private final List<NodeGroup> groups;
  private final SlurmOptions options;

  public ConfigWriter(List<NodeGroup> groups, SlurmOptions options) {
    this.groups = groups;
    this.options = options;
  }

  public Map<String, String> write() {
    Map<String, String> files = new LinkedHashMap<>();
    String release = options.version().map(SlurmVersion::toString).orElse("22.05 to 26.05");
    String heading = "# Written by topoplan for Slurm " + release + ".\n";
    files.put("gres.conf", heading + gres());
    files.put("nodes.conf", heading + nodes() + partition());
    files.put("cluster.conf", heading + cluster());
    for (String name :
        List.of("cgroup.conf", "job_submit.lua", "pam_slurm_adopt.txt", "README.txt")) {
      files.put(name, resource(name).replace("@PARTITION@", options.partition()));
    }
    return files;
  }

  private static String resource(String name) {
    try (InputStream text = requireNonNull(ConfigWriter.class.getResourceAsStream(name), name)) {
      return new String(text.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private String gres() {
    StringBuilder text =
        new StringBuilder(
            """
            # Keep the order: a line's place is its GPU's index, and must follow the PCI bus.
            # File is by device minor, which need not be the index that nvidia-smi shows.
            # Cores counts Slurm's cores, not Linux CPUs, and must be exactly one socket.
            # Links is written by default only for unequal links before 24.05. From that release on, it
            # makes --gres=gpu:2 choose an unlinked pair.
            """);
    for (NodeGroup group : groups) {
      if (group.kind().gpus() == 0) {
        continue;
      }
      text.append('\n');
      group.kind().warnings().forEach(warning -> text.append(comment(warning)));
      if (group.kind().gresLines().isEmpty()) {
        String hosts = group.hosts().isEmpty() ? "the node" : group.names();
        String missing = String.join("; ", group.kind().missing());
        text.append(comment("No lines can be written for " + hosts + " without " + missing + "."));
      }
      String node = group.hosts().isEmpty() ? "" : "NodeName=" + group.names() + " ";
      for (GresLineWriter.Line line : group.kind().gresLines()) {
        // A global AutoDetect would find just a NUMA node's cores, and so drain the node.
        boolean explicit = !node.isEmpty() && line.listsGpu();
        text.append(node + line.text() + (explicit ? " AutoDetect=off\n" : "\n"));
      }
    }
    return text.toString();
  }

  /** Wraps a text into comment lines. A backslash would join the next line to the comment. */
  private static String comment(String text) {
    // Without its "=", a key in a comment is not found by a search for the setting.
    String safe = text.replace('\\', ' ').replace("= ", " ");
    return SafeText.comment(safe, 99).map(line -> line + "\n").collect(joining());
  }

  private String nodes() {
    StringBuilder text =
        new StringBuilder(
            "# RealMemory is a little under what the node has, since a node that falls short of it"
                + " is drained.\n");
    for (NodeGroup group : groups) {
      SocketLayout layout = group.kind().layout();
      StringJoiner line = new StringJoiner(" ");
      line.add("NodeName=" + (group.hosts().isEmpty() ? "?" : group.names()));
      line.add(
          layout == null
              ? "Sockets=? CoresPerSocket=? ThreadsPerCore=?"
              : "Sockets=%s CoresPerSocket=%s ThreadsPerCore=%s"
                  .formatted(layout.sockets(), layout.coresPerSocket(), layout.threadsPerCore()));
      line.add("RealMemory=" + (group.realMemory() == 0 ? "?" : group.realMemory()));
      if (options.reservedCores() > 0) {
        line.add("CpuSpecList=" + (layout == null ? "?" : reservedThreads(layout)));
      }
      if (reservedMebibytes() > 0) {
        line.add("MemSpecLimit=" + reservedMebibytes());
      }
      if (group.kind().gpus() > 0) {
        line.add("Gres=" + requireNonNullElse(group.kind().gres(), "gpu:?"));
      }
      if (!group.missing().isEmpty()) {
        text.append(comment("This line lacks " + String.join("; ", group.missing()) + "."))
            .append("# ");
      }
      text.append(line).append('\n');
    }
    return text.toString();
  }

  /**
   * Returns the value of CpuSpecList. CoreSpecCount would take each socket's last cores, where a
   * plan keeps the first.
   */
  private String reservedThreads(SocketLayout layout) {
    int perSocket = layout.cpus() / layout.sockets();
    return RangeList.of(
        IntStream.range(0, layout.cpus())
            .filter(
                thread -> thread % perSocket / layout.threadsPerCore() < options.reservedCores()));
  }

  private long reservedMebibytes() {
    return options.reservedMemoryBytes() >> 20;
  }

  private String partition() {
    List<NodeGroup> members =
        groups.stream()
            .filter(group -> group.kind().gpus() > 0 && group.missing().isEmpty())
            .toList();
    List<String> hosts = members.stream().flatMap(group -> group.hosts().stream()).toList();
    String text =
        """

        # With these defaults every GPU can run a job at once, each on cores beside it. DefCpuPerGPU
        # counts threads. DefMemPerCPU is for jobs without GPUs, but without it a GPU job too waits for
        # a node with all its memory free. CR_Core_Memory makes memory count in this partition alone.
        # If the cluster has no default partition, add Default=YES or install job_submit.lua.
        """;
    return text
        + (members.isEmpty() ? "# " : "")
        + """
        PartitionName=%s Nodes=%s SelectTypeParameters=CR_Core_Memory DefCpuPerGPU=%s \
        DefMemPerGPU=%s DefMemPerCPU=%s
        """
            .formatted(
                options.partition(),
                members.isEmpty() ? "?" : HostList.collapse(hosts),
                least(members, group -> group.kind().cpusPerGpu()),
                least(members, group -> memoryForJobs(group) / group.kind().gpus()),
                least(members, this::memoryPerCpu));
  }

  /** Returns the least value among the groups, or {@code ?} if there are none. */
  private static String least(List<NodeGroup> groups, ToLongFunction<NodeGroup> value) {
    return groups.stream()
        .map(value::applyAsLong)
        .min(Long::compare)
        .map(String::valueOf)
        .orElse("?");
  }

  private long memoryForJobs(NodeGroup group) {
    return group.realMemory() - reservedMebibytes();
  }

  private long memoryPerCpu(NodeGroup group) {
    return Math.max(1, memoryForJobs(group) / requireNonNull(group.kind().layout()).cpus());
  }

  private String cluster() {
    StringBuilder text =
        new StringBuilder(
            """
            # These affect the whole cluster. Merge them with what slurm.conf has.
            GresTypes=%s
            # Hands out cores and GPUs one by one, not whole nodes.
            SelectType=select/cons_tres
            """
                .formatted(options.shardsPerGpu() > 0 ? "gpu,shard" : "gpu"));
    if (options.enforceBinding()) {
      text.append(
          comment(
              "ENFORCE_BINDING_GRES (from 23.11.2) rejects jobs that want more cores than their"
                  + " GPUs' sockets have and, before 26.05, --gpus=N across sockets."));
    }
    text.append(
        """
        # If slurm.conf has CR_Core_Memory, CR_Socket or CR_Socket_Memory, keep that in place of CR_Core.
        SelectTypeParameters=%s
        # Confine a job to its cores and device files, and give ssh logins a cgroup to join.
        TaskPlugin=task/affinity,task/cgroup
        ProctrackType=proctrack/cgroup
        PrologFlags=Contain
        """
            .formatted(options.enforceBinding() ? "CR_Core,ENFORCE_BINDING_GRES" : "CR_Core"));
    List<String> parameters = new ArrayList<>();
    if (options.numaAsSocket()) {
      text.append(
          "# Changes the sockets of every node that has several NUMA nodes in a package.\n");
      parameters.add("numa_node_as_socket");
    }
    if (groups.stream().anyMatch(group -> group.kind().hasEfficiencyCores())) {
      text.append(
          "# From 23.02, Slurm would leave out Intel's efficiency cores, and drain the node.\n");
      parameters.add("allow_ecores");
    }
    if (!parameters.isEmpty()) {
      text.append("SlurmdParameters=" + String.join(",", parameters) + "\n");
    }
    return text.append("# Once job_submit.lua is in place:\n#JobSubmitPlugins=lua\n").toString();
  }
}
