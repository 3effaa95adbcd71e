package io.topoplan.audit.internal.source.processes;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ArrayListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.topoplan.audit.internal.facts.Daemons;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.json.internal.Observations;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.launch.internal.env.JobVariables;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the ranks among observed processes, as opposed to their launchers and workers. */
public final class RunningRanks {
  private static final Set<String> WRAPPERS =
      Set.of("sh bash dash zsh ksh csh tcsh time timeout slurm_script srun slurmstepd".split(" "));
  private static final Pattern SERVICE_THREAD = Pattern.compile("(?i)cuda.*|.*nccl.*");

  private final Set<Long> pids;
  private final Optional<String> job;
  private final Observations observations;
  private final Optional<Topology> node;
  private final Map<Long, List<ObservedProcess>> ancestors = new HashMap<>();
  private final ListMultimap<Long, ObservedProcess> descendants = ArrayListMultimap.create();

  /** Limits the search to some processes with their descendants, and to a job, if given. */
  public RunningRanks(
      Observations observations, Optional<Topology> node, Set<Long> pids, Optional<String> job) {
    this.observations = observations;
    this.node = node;
    this.pids = pids;
    this.job = job;
    for (ObservedProcess process : observations.processes().values()) {
      ancestors.put(process.pid(), observations.ancestors(process));
      ancestorsOf(process).forEach(ancestor -> descendants.put(ancestor.pid(), process));
    }
  }

  private List<ObservedProcess> ancestorsOf(ObservedProcess process) {
    return ancestors.getOrDefault(process.pid(), List.of());
  }

  private Stream<Long> ancestorPids(ObservedProcess process) {
    return ancestorsOf(process).stream().map(ObservedProcess::pid);
  }

  /**
   * Returns the processes in the driver's list. If there are none, it tries weaker signs in turn:
   * open device files, launcher variables, visible-device variables, and the pids that were named.
   */
  public List<ObservedRank> find() {
    List<ObservedProcess> chosen =
        observations.processes().values().stream()
            .filter(process -> isChosen(process) && !Daemons.includes(process))
            .toList();
    Set<Long> listed =
        observations.usesByOwnPids().orElse(List.of()).stream()
            .map(Observations.Use::pid)
            .collect(toSet());
    List<ObservedProcess> found =
        chosen.stream().filter(process -> listed.contains(process.pid())).toList();
    // An empty list from the driver is trusted, unless the user named a job or process.
    boolean named = !pids.isEmpty() || job.isPresent();
    boolean trustsDriver = !named && observations.usesByOwnPids().isPresent();
    List<Predicate<ObservedProcess>> signs =
        List.of(
            process -> !process.devices().isEmpty() && (named || !isDesktop(process)),
            process -> hasLocalRank(process) && (named || hasVisibleGpus(process)),
            process -> named && hasVisibleGpus(process),
            process -> pids.contains(process.pid()));
    for (Predicate<ObservedProcess> sign : signs) {
      if (found.isEmpty() && !trustsDriver) {
        found = withoutLaunchersAndWorkers(chosen.stream().filter(sign).toList());
      }
    }
    Set<Long> rankPids = found.stream().map(ObservedProcess::pid).collect(toSet());
    return found.stream().map(process -> rank(process, rankPids)).toList();
  }

  /** Returns whether it only holds a render node, as browsers and compositors do. */
  private static boolean isDesktop(ObservedProcess process) {
    return process.devices().stream().allMatch(file -> file.contains("render"))
        && !hasLocalRank(process);
  }

  private static boolean hasLocalRank(ObservedProcess process) {
    return JobVariables.localRank(process.environment()).isPresent();
  }

  private static boolean hasVisibleGpus(ObservedProcess process) {
    return JobVariables.namesGpus(process.environment());
  }

  public boolean isChosen(ObservedProcess process) {
    return (job.isEmpty() || job.equals(process.job()))
        && (pids.isEmpty()
            || pids.contains(process.pid())
            || ancestorPids(process).anyMatch(pids::contains));
  }

  /** Drops the launchers and wrapper scripts above ranks, and then the workers below them. */
  private List<ObservedProcess> withoutLaunchersAndWorkers(List<ObservedProcess> candidates) {
    Set<Long> kept = new HashSet<>(Lists.transform(candidates, ObservedProcess::pid));
    for (ObservedProcess process : candidates) {
      for (ObservedProcess ancestor : ancestorsOf(process)) {
        if (!rankVariables(ancestor).equals(rankVariables(process))
            || (WRAPPERS.contains(ancestor.name())
                && !WRAPPERS.contains(process.name())
                && ancestor.devices().isEmpty())) {
          kept.remove(ancestor.pid());
        }
      }
    }
    return candidates.stream()
        .filter(process -> kept.contains(process.pid()))
        .filter(process -> ancestorPids(process).noneMatch(kept::contains))
        .toList();
  }

  /** Returns the variables that identify a rank. Workers inherit them; launchers change them. */
  private static Map<String, String> rankVariables(ObservedProcess process) {
    return Maps.filterKeys(
        process.environment(),
        name -> JobVariables.LOCAL_RANK.contains(name) || JobVariables.VISIBLE.contains(name));
  }

  private ObservedRank rank(ObservedProcess process, Set<Long> rankPids) {
    List<ObservedProcess> processes =
        Stream.concat(Stream.of(process), workers(process, rankPids)).toList();
    CpuSet cpus = workingCpus(processes);
    ProcessGpus.Result found =
        node.map(known -> new ProcessGpus(known, observations, process).find())
            .orElse(new ProcessGpus.Result(List.of(), false));
    String gpus = found.gpus().isEmpty() ? "" : ", " + DeviceNumbers.gpus(found.gpus());
    Optional<CpuSet> online =
        node.map(known -> known.cpus().online()).filter(all -> !all.isEmpty());
    return ObservedRank.builder(ObservedRank.Origin.PROCESS, observations.host(), node)
        .pid(Optional.of(String.valueOf(process.pid())))
        .job(
            Optional.of(
                process.job().map(id -> "job " + id).orElseGet(() -> "pid " + launcher(process))))
        .rank(JobVariables.rank(process.environment()))
        .localRank(JobVariables.localRank(process.environment()))
        .gpus(found.gpus())
        .inferred(found.inferred())
        .cpus(Optional.of(cpus))
        .cpuset(process.cpuset().or(() -> online))
        .processes(processes)
        .quote("pid " + process.pid() + " (" + process.name() + gpus + ") works on CPUs " + cpus)
        .build();
  }

  /** Returns the pid of the nearest ancestor that is not part of the same rank. */
  private long launcher(ObservedProcess process) {
    return ancestorsOf(process).stream()
        .filter(up -> !hasLocalRank(up) || !rankVariables(up).equals(rankVariables(process)))
        .findFirst()
        .map(ObservedProcess::pid)
        .orElse(process.parent());
  }

  /** Returns the descendants of a rank that are not ranks, and have no nearer rank above them. */
  private Stream<ObservedProcess> workers(ObservedProcess rank, Set<Long> rankPids) {
    return descendants.get(rank.pid()).stream()
        .filter(worker -> !rankPids.contains(worker.pid()))
        .filter(
            worker ->
                ancestorPids(worker)
                    .takeWhile(pid -> pid != rank.pid())
                    .noneMatch(rankPids::contains));
  }

  /** Returns the CPUs of the busy threads, or else of all, leaving out those of CUDA and NCCL. */
  private static CpuSet workingCpus(List<ObservedProcess> processes) {
    List<ObservedThreads> own =
        processes.stream()
            .flatMap(process -> process.threads().stream())
            .filter(threads -> !SERVICE_THREAD.matcher(threads.name()).matches())
            .toList();
    List<ObservedThreads> busy = own.stream().filter(threads -> threads.busy() > 0).toList();
    return ObservedThreads.cpusOf(
        (!busy.isEmpty() ? busy : !own.isEmpty() ? own : processes.get(0).threads()).stream());
  }
}
