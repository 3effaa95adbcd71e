package io.topoplan.read.internal.sysfs;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Splitter;
import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import io.topoplan.model.CpuKind;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.NumaId;
import io.topoplan.model.internal.Generations;
import io.topoplan.read.internal.facts.CpuFacts;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.NumaFacts;
import io.topoplan.read.internal.text.Line;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads CPUs and NUMA nodes. It groups by the kernel's lists, since its ids repeat and skip. */
final class SysfsCpus {
  private static final String CPUS = "sys/devices/system/cpu";
  private static final String NODES = "sys/devices/system/node";
  private static final Pattern MEMORY = Pattern.compile("MemTotal:\\s+(\\d{1,15}) kB");

  // Each file under its current name, then under those of older kernels.
  private static final String[] CORE_FILES = {
    "core_cpus_list", "thread_siblings_list", "thread_siblings"
  };
  private static final String[] PACKAGE_FILES = {
    "package_cpus_list", "core_siblings_list", "core_siblings"
  };

  private interface Group {
    @Nullable CpuSet of(String cpuFolder) throws InputException;
  }

  private SysfsCpus() {}

  static void read(Sysfs sysfs, Facts facts) throws InputException {
    CpuFacts cpus = facts.cpus;
    CpuSet present = sysfs.list(CPUS + "/present");
    CpuSet online = sysfs.list(CPUS + "/online");
    if (online == null) {
      present =
          CpuSet.of(
              Arrays.stream(sysfs.numbered(CPUS, "cpu", CpuSet.LIMIT))
                  .filter(cpu -> sysfs.tree().exists(CPUS + "/cpu" + cpu))
                  .toArray());
      IntPredicate isOnline =
          cpu -> !"0".equals(sysfs.tree().text(CPUS + "/cpu" + cpu + "/online"));
      online = CpuSet.of(present.stream().filter(isOnline).toArray());
    }
    cpus.online = online;
    cpus.offline = present == null ? CpuSet.empty() : present.minus(online);
    cpus.complete = !online.isEmpty();
    cpus.efficiency = requireNonNullElse(sysfs.list("sys/devices/cpu_atom/cpus"), CpuSet.empty());
    cpus.isolated = requireNonNullElse(sysfs.list(CPUS + "/isolated"), CpuSet.empty());
    collect(online, cpus.cores, cpu -> sysfs.cpus(cpu + "/topology", CORE_FILES));
    collect(online, cpus.packages, cpu -> sysfs.cpus(cpu + "/topology", PACKAGE_FILES));
    collect(online, cpus.l3Caches, cpu -> l3(sysfs, cpu + "/cache"));
    cpus.kind = kind(sysfs);
    facts.memoryBytes = memory(sysfs, "proc/meminfo");
    readNodes(sysfs, facts);
  }

  private static @Nullable CpuKind kind(Sysfs sysfs) {
    Map<String, String> fields = sysfs.fields(SysfsReader.CPU_INFO, SysfsReader.CPU_FIELD);
    String architecture =
        fields.containsKey("CPU implementer")
            ? "aarch64"
            : fields.getOrDefault("cpu", "").startsWith("POWER") ? "ppc" : "x86";
    return Generations.ofCpu(
        architecture,
        fields.getOrDefault("vendor_id", ""),
        Ints.tryParse(fields.getOrDefault("cpu family", "")),
        Ints.tryParse(fields.getOrDefault("model", "")));
  }

  /** Adds the groups of CPUs. It reads only the first CPU of each, to keep a capture small. */
  private static void collect(CpuSet online, Set<CpuSet> groups, Group group)
      throws InputException {
    CpuSet left = online;
    for (int cpu : online.stream().toArray()) {
      CpuSet members = left.contains(cpu) ? group.of(CPUS + "/cpu" + cpu) : null;
      if (members != null && members.contains(cpu)) {
        groups.add(members.intersection(left));
        left = left.minus(members);
      }
    }
  }

  private static @Nullable CpuSet l3(Sysfs sysfs, String caches) throws InputException {
    for (String cache : Lists.reverse(sysfs.tree().list(caches))) {
      if (cache.startsWith("index")
          && "3".equals(sysfs.tree().text(caches + "/" + cache + "/level"))) {
        return sysfs.cpus(caches + "/" + cache, "shared_cpu_list", "shared_cpu_map");
      }
    }
    return null;
  }

  private static void readNodes(Sysfs sysfs, Facts facts) throws InputException {
    int[] ids = sysfs.numbered(NODES, "node", Limits.NUMA_NODES);
    CpuSet unclaimed = facts.cpus.online;
    for (int id : ids) {
      String folder = NODES + "/node" + id;
      NumaFacts node = facts.numaNode(new NumaId(id));
      CpuSet cpus = sysfs.cpus(folder, "cpulist", "cpumap");
      if (cpus != null) {
        node.cpus = cpus.intersection(unclaimed);
        unclaimed = unclaimed.minus(cpus);
        if (!node.cpus.containsAll(cpus.intersection(facts.cpus.online))) {
          facts.report(
              Diagnostic.Kind.NOTE,
              "Some CPUs are on several NUMA nodes, as with numa=fake; each counts for the first.");
        }
      }
      node.memoryBytes = memory(sysfs, folder + "/meminfo");
      List<String> distances =
          Splitter.on(' ')
              .omitEmptyStrings()
              .splitToList(sysfs.tree().textOrEmpty(folder + "/distance"));
      Line line = new Line(sysfs.source() + "/" + folder + "/distance", 1, "");
      for (int i = 0; distances.size() == ids.length && i < ids.length; i++) {
        node.distances.put(new NumaId(ids[i]), line.wholeNumber("distance", distances.get(i)));
      }
    }
    // A kernel built without NUMA has no such folder, and treats the machine as node 0.
    if (ids.length == 0 && facts.cpus.complete && facts.cpus.packages.size() == 1) {
      facts.numaNode(new NumaId(0)).cpus = facts.cpus.online;
      facts.numaNode(new NumaId(0)).memoryBytes = facts.memoryBytes;
    }
  }

  private static @Nullable Long memory(Sysfs sysfs, String file) {
    String kibibytes = sysfs.find(file, MEMORY);
    return kibibytes == null ? null : Long.parseLong(kibibytes) << 10;
  }
}
