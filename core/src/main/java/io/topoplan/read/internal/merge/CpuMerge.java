package io.topoplan.read.internal.merge;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.toCollection;

import io.topoplan.input.InputException;
import io.topoplan.model.CpuLayout;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Diagnostic;
import io.topoplan.read.internal.facts.CpuFacts;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.facts.Facts;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Joins what was read about CPUs, cores, caches and packages. It guesses nothing. */
final class CpuMerge {
  /** The sources, with those that saw every CPU first. */
  final List<Facts> sources;

  final CpuLayout layout;
  private final Notes notes;

  /** The most trusted source that saw every CPU. */
  private final @Nullable Facts authority;

  CpuMerge(List<Facts> all, Notes notes) throws InputException {
    // A source that saw every CPU outranks one that saw some, whatever its kind.
    this.sources = all.stream().sorted(comparing((Facts facts) -> !facts.cpus.complete)).toList();
    this.notes = notes;
    this.authority = sources.get(0).cpus.complete ? sources.get(0) : null;
    this.layout = merge();
  }

  private CpuLayout merge() throws InputException {
    CpuSet offline = union(cpus -> cpus.offline);
    CpuSet online = authority != null ? authority.cpus.online : union(cpus -> cpus.online);
    if (authority != null) {
      for (Facts other : sources) {
        checkSameCpus(authority, other, offline);
      }
    }
    List<CpuSet> cores = groups("core", cpus -> cpus.cores, online);
    List<CpuSet> packages = groups("package", cpus -> cpus.packages, online);
    Integer threads = cores.stream().map(CpuSet::size).max(Integer::compare).orElse(null);
    Integer sockets = packages.isEmpty() ? null : packages.size();
    checkCount("threads per core", cpus -> cpus.threadsPerCore, threads, cpus -> cpus.cores);
    checkCount("sockets", cpus -> cpus.packageCount, sockets, cpus -> cpus.packages);
    if (authority == null || sockets == null) {
      sockets = Trust.first(sources, facts -> facts.cpus.packageCount);
    }
    return CpuLayout.builder()
        .online(online)
        .complete(authority != null)
        .offline(offline.minus(online))
        .efficiency(union(cpus -> cpus.efficiency).intersection(online))
        .isolated(union(cpus -> cpus.isolated).intersection(online))
        .allowedMemoryNodes(Trust.first(sources, facts -> facts.cpus.allowedMemoryNodes))
        .allowed(allowed(online))
        .cores(cores)
        .packages(packages)
        .packageCount(sockets)
        .kind(Trust.first(sources, facts -> facts.cpus.kind))
        .l3Caches(l3Caches(online))
        .threadsPerCore(
            threads != null ? threads : Trust.first(sources, facts -> facts.cpus.threadsPerCore))
        .build();
  }

  private CpuSet union(Function<CpuFacts, CpuSet> fact) {
    return CpuSet.unionOf(sources.stream().map(facts -> fact.apply(facts.cpus)).toList());
  }

  private static void checkSameCpus(Facts authority, Facts other, CpuSet offline)
      throws InputException {
    CpuSet online = authority.cpus.online;
    String there = "has CPUs " + online;
    if (other.cpus.complete && !other.cpus.online.minus(offline).equals(online.minus(offline))) {
      throw other.contradiction(other.line, "the CPUs are " + other.cpus.online, authority, there);
    }
    CpuSet extra = other.cpus.online.minus(online).minus(offline);
    for (DeviceFacts gpu : other.gpus) {
      if (gpu.cpus != null && gpu.cpus.intersects(extra)) {
        throw other.contradiction(gpu.line, "this GPU is near CPUs " + gpu.cpus, authority, there);
      }
    }
    if (!extra.isEmpty()) {
      throw other.contradiction(other.line, "there are CPUs " + extra, authority, there);
    }
  }

  /** Returns the cores or packages of the best source, and checks that the others agree. */
  private List<CpuSet> groups(String kind, Function<CpuFacts, Set<CpuSet>> fact, CpuSet online)
      throws InputException {
    List<Facts> knowing =
        sources.stream().filter(facts -> !fact.apply(facts.cpus).isEmpty()).toList();
    if (knowing.isEmpty()) {
      return List.of();
    }
    Facts best = knowing.get(0);
    for (Facts other : knowing) {
      if (overlap(fact.apply(other.cpus))) {
        throw other.error(other.line, "a CPU is in more than one " + kind);
      }
      CpuSet common = best.cpus.online.intersection(other.cpus.online);
      Set<CpuSet> expected = within(fact.apply(best.cpus), common);
      for (CpuSet group : within(fact.apply(other.cpus), common)) {
        if (!expected.contains(group)) {
          throw other.contradiction(
              other.line, "CPUs " + group + " are one " + kind, best, "groups them differently");
        }
      }
    }
    return List.copyOf(within(fact.apply(best.cpus), online));
  }

  /**
   * Returns the first consistent list of caches. Hypervisors and firmware get caches wrong, and
   * little depends on them, so a conflict is no error.
   */
  private List<CpuSet> l3Caches(CpuSet online) {
    return sources.stream()
        .map(facts -> facts.cpus.l3Caches)
        .filter(caches -> !caches.isEmpty() && !overlap(caches))
        .findFirst()
        .map(caches -> List.copyOf(within(caches, online)))
        .orElse(List.of());
  }

  private static boolean overlap(Set<CpuSet> groups) {
    return groups.stream().mapToInt(CpuSet::size).sum() != CpuSet.unionOf(groups).size();
  }

  private static Set<CpuSet> within(Set<CpuSet> groups, CpuSet cpus) {
    return groups.stream()
        .map(cpus::intersection)
        .filter(group -> !group.isEmpty())
        .collect(toCollection(LinkedHashSet::new));
  }

  /** Compares each summary's count with the groups, or failing those with the first summary. */
  private void checkCount(
      String what,
      Function<CpuFacts, @Nullable Integer> count,
      @Nullable Integer fromGroups,
      Function<CpuFacts, Set<CpuSet>> groups)
      throws InputException {
    Facts reference =
        fromGroups != null
            ? Trust.firstWhere(sources, facts -> !groups.apply(facts.cpus).isEmpty())
            : Trust.firstWhere(sources, facts -> count.apply(facts.cpus) != null);
    if (reference == null || !reference.cpus.complete) {
      return;
    }
    Integer expected = fromGroups != null ? fromGroups : count.apply(reference.cpus);
    for (Facts other : sources) {
      Integer stated = count.apply(other.cpus);
      // With CPUs offline, lscpu's counts depend on its version.
      if (stated != null && !stated.equals(expected) && other.cpus.offline.isEmpty()) {
        throw other.contradiction(
            other.line, "the number of " + what + " is " + stated, reference, "has " + expected);
      }
    }
  }

  private @Nullable CpuSet allowed(CpuSet online) {
    for (Facts facts : sources) {
      if (facts.cpus.allowed != null && !facts.cpus.allowed.containsAll(online)) {
        CpuSet allowed = facts.cpus.allowed.intersection(online);
        String cgroup = "a cgroup that allows only CPUs " + allowed + " of " + online;
        notes.report(
            Diagnostic.Kind.CONFINED,
            "The node was read from inside " + cgroup + "; plans keep to those.");
        return allowed;
      }
    }
    return null;
  }
}
