package io.topoplan.audit.internal.evidence;

import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.MultimapBuilder;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.Observations;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.launch.internal.env.JobVariables;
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

/**
 * Tells the ranks among observed processes from their launchers and workers, and finds their GPUs.
 */
final class RunningRanks {
  private static final Set<String> WRAPPERS =
      Set.of(
          "sh",
          "bash",
          "dash",
          "zsh",
          "ksh",
          "csh",
          "tcsh",
          "time",
          "timeout",
          "slurm_script",
          "srun",
          "slurmstepd");
  private static final Pattern SERVICE_THREAD = Pattern.compile("(?i)cuda.*|.*nccl.*");

  private final Inputs inputs;
  private final Observations observations;
  private final Optional<Topology> node;
  private final Map<Long, List<ObservedProcess>> ancestors = new HashMap<>();
  private final ListMultimap<Long, ObservedProcess> descendants =
      MultimapBuilder.hashKeys().arrayListValues().build();

  RunningRanks(Inputs inputs, Observations observations) {
    this.inputs = inputs;
    this.observations = observations;
    this.node = Optional.ofNullable(inputs.node);
    for (ObservedProcess process : observations.processes().values()) {
      ancestors.put(process.pid(), observations.ancestors(process));
      above(process).forEach(ancestor -> descendants.put(ancestor.pid(), process));
    }
  }

  private List<ObservedProcess> above(ObservedProcess process) {
    return ancestors.getOrDefault(process.pid(), List.of());
  }

  List<SeenRank> find() throws InputException {
    for (long pid : inputs.pids) {
      if (!observations.processes().containsKey(pid)) {
        throw new InputException(
            "process " + pid, "is not among the processes that were seen; has it ended?");
      }
    }
    List<ObservedProcess> chosen =
        observations.processes().values().stream().filter(this::isChosen).toList();
    if (chosen.isEmpty() && !inputs.job.isEmpty() && inputs.scontrol.jobs == 0) {
      throw new InputException(
          "job " + inputs.job,
          "has no process on "
              + observations.host()
              + "; run this on one of its nodes, or give --scontrol");
    }
    Set<Long> listed =
        observations.usesByOwnPids().orElse(List.of()).stream()
            .map(Observations.Use::pid)
            .collect(toSet());
    List<ObservedProcess> found =
        chosen.stream()
            .filter(process -> listed.contains(process.pid()) && !Daemons.includes(process))
            .toList();
    // A driver that lists nothing is believed, unless the user points at a job.
    boolean named = !inputs.pids.isEmpty() || !inputs.job.isEmpty();
    List<Predicate<ObservedProcess>> signs =
        !named && observations.usesByOwnPids().isPresent()
            ? List.of()
            : List.of(
                process -> !process.devices().isEmpty() && (named || !isDesktop(process)),
                process ->
                    JobVariables.localRank(process.environment()).isPresent()
                        && (named || hasVisibleGpus(process)),
                process -> named && hasVisibleGpus(process),
                process -> inputs.pids.contains(process.pid()));
    for (Predicate<ObservedProcess> sign : signs) {
      found =
          found.isEmpty()
              ? withoutLaunchersAndWorkers(
                  chosen.stream()
                      .filter(sign)
                      .filter(process -> !Daemons.includes(process))
                      .toList())
              : found;
    }
    Set<Long> rankPids = found.stream().map(ObservedProcess::pid).collect(toSet());
    return found.stream().map(process -> rank(process, rankPids)).toList();
  }

  /** Browsers and compositors hold a render node too. */
  private static boolean isDesktop(ObservedProcess process) {
    return process.devices().stream().allMatch(file -> file.contains("render"))
        && JobVariables.localRank(process.environment()).isEmpty();
  }

  private static boolean hasVisibleGpus(ObservedProcess process) {
    return JobVariables.namesGpus(process.environment());
  }

  private boolean isChosen(ObservedProcess process) {
    return inputs.includesJob(process.job())
        && (inputs.pids.isEmpty()
            || inputs.pids.contains(process.pid())
            || above(process).stream().anyMatch(ancestor -> inputs.pids.contains(ancestor.pid())));
  }

  private List<ObservedProcess> withoutLaunchersAndWorkers(List<ObservedProcess> candidates) {
    Set<Long> pids = candidates.stream().map(ObservedProcess::pid).collect(toSet());
    Set<Long> kept = new HashSet<>(pids);
    for (ObservedProcess process : candidates) {
      for (ObservedProcess ancestor : above(process)) {
        if (!place(ancestor).equals(place(process))
            || (WRAPPERS.contains(ancestor.name())
                && !WRAPPERS.contains(process.name())
                && ancestor.devices().isEmpty())) {
          kept.remove(ancestor.pid());
        }
      }
    }
    return candidates.stream()
        .filter(
            process ->
                kept.contains(process.pid())
                    && above(process).stream().noneMatch(ancestor -> kept.contains(ancestor.pid())))
        .toList();
  }

  /** A worker inherits all of these from its rank, while a launcher sets some anew. */
  private static Map<String, String> place(ObservedProcess process) {
    return Maps.filterKeys(
        process.environment(),
        name -> JobVariables.LOCAL_RANK.contains(name) || JobVariables.VISIBLE.contains(name));
  }

  private SeenRank rank(ObservedProcess process, Set<Long> rankPids) {
    SeenRank rank = new SeenRank(SeenRank.Origin.PROCESS, observations.host(), node);
    rank.pid = String.valueOf(process.pid());
    rank.job =
        !process.job().isEmpty()
            ? "job " + process.job()
            : "pid "
                + above(process).stream()
                    .filter(
                        ancestor ->
                            JobVariables.localRank(ancestor.environment()).isEmpty()
                                || !place(ancestor).equals(place(process)))
                    .findFirst()
                    .map(ObservedProcess::pid)
                    .orElse(process.parent());
    rank.environment = process.environment();
    rank.rank = JobVariables.rank(process.environment());
    rank.localRank = JobVariables.localRank(process.environment());
    rank.cpuset =
        process
            .cpuset()
            .or(() -> node.map(known -> known.cpus().online()).filter(cpus -> !cpus.isEmpty()));
    Stream<ObservedProcess> workers =
        descendants.get(process.pid()).stream()
            .filter(
                worker ->
                    !rankPids.contains(worker.pid())
                        && above(worker).stream()
                                .filter(ancestor -> rankPids.contains(ancestor.pid()))
                                .findFirst()
                                .orElseThrow()
                                .pid()
                            == process.pid());
    rank.processes = Stream.concat(Stream.of(process), workers).toList();
    List<ObservedThreads> own =
        rank.threads()
            .filter(threads -> !SERVICE_THREAD.matcher(threads.name()).matches())
            .toList();
    List<ObservedThreads> busy = own.stream().filter(threads -> threads.busy() > 0).toList();
    rank.cpus =
        Optional.of(
            ObservedThreads.cpusOf(
                (!busy.isEmpty() ? busy : !own.isEmpty() ? own : process.threads()).stream()));
    node.ifPresent(known -> new ProcessGpus(known, observations, process).enterIn(rank));
    rank.quote =
        "pid "
            + rank.pid
            + " ("
            + process.name()
            + (rank.gpus.isEmpty() ? "" : ", " + DeviceNumbers.gpus(rank.gpus))
            + ") works on CPUs "
            + rank.cpus.get();
    return rank;
  }
}
