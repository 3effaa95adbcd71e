package io.topoplan.read.internal.sysfs;

import com.google.common.base.Splitter;
import io.topoplan.input.InputException;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.tree.FileTree;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the CPUs and memory nodes that the reading process's cgroup allows, under cgroup v1 or v2.
 */
public final class Cgroups {
  public static final String MOUNTS = "proc/mounts";

  private static final Pattern UNIFIED_PATH = Pattern.compile("(?m)^0::(/.*)");
  private static final Splitter FIELDS = Splitter.on(' ');

  private Cgroups() {}

  /** Returns whether a line of the mount table is a cgroup mount. Only those are captured. */
  public static boolean isCgroupMount(String line) {
    List<String> fields = FIELDS.splitToList(line);
    return fields.size() >= 4 && Set.of("cgroup", "cgroup2", "cpuset").contains(fields.get(2));
  }

  static @Nullable CpuSet allowedCpus(Sysfs sysfs) throws InputException {
    return allowed(sysfs, "self", "cpus");
  }

  /** Returns the NUMA nodes that the cgroup allows, unless those are all that have memory. */
  static @Nullable List<NumaId> allowedMemoryNodes(Sysfs sysfs, Facts facts) throws InputException {
    CpuSet numbers = allowed(sysfs, "self", "mems");
    List<NumaId> nodes = numbers == null ? null : numbers.stream().mapToObj(NumaId::new).toList();
    return nodes == null
            || facts.numaNodes.entrySet().stream()
                .allMatch(
                    node ->
                        nodes.contains(node.getKey())
                            || Objects.equals(node.getValue().memoryBytes, 0L))
        ? null
        : nodes;
  }

  /** Returns the CPUs that a process's cgroup allows, or null if they cannot be read. */
  public static @Nullable CpuSet allowedCpus(FileTree root, long pid) {
    try {
      return allowed(new Sysfs("this machine", root), String.valueOf(pid), "cpus");
    } catch (InputException garbled) {
      return null;
    }
  }

  private static @Nullable CpuSet allowed(Sysfs sysfs, String process, String what)
      throws InputException {
    String cpuset = sysfs.tree().text("proc/" + process + "/cpuset");
    String unified = sysfs.find("proc/" + process + "/cgroup", UNIFIED_PATH);
    String mounts = sysfs.tree().textOrEmpty(MOUNTS);
    for (String line : mounts.lines().filter(Cgroups::isCgroupMount).toList()) {
      List<String> fields = FIELDS.splitToList(line);
      boolean version2 = fields.get(2).equals("cgroup2");
      String group = version2 && unified != null ? unified : cpuset;
      if (group != null
          && (version2 || fields.get(3).contains("cpuset") || fields.get(2).equals("cpuset"))) {
        String file = version2 ? "cpuset." + what + ".effective" : "cpuset.effective_" + what;
        CpuSet cpus = nearest(sysfs, fields.get(1), group, file);
        if (cpus != null) {
          return cpus;
        }
      }
    }
    return null;
  }

  /**
   * Reads a file of the process's cgroup, or of its nearest ancestor that has one. A group without
   * the controller has its parent's CPUs, and a container sees its own as the root.
   */
  private static @Nullable CpuSet nearest(Sysfs sysfs, String mount, String group, String file)
      throws InputException {
    for (String at = group; ; at = FileTree.parent(at)) {
      CpuSet cpus = sysfs.list(mount + at + "/" + file);
      if (cpus != null && !cpus.isEmpty()) {
        return cpus;
      }
      if (at.isEmpty()) {
        return null;
      }
    }
  }
}
