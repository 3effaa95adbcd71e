package io.topoplan.audit.internal.evidence;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.base.Ascii;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One rank as it was seen in procfs, in a log or in a plan. What was not seen is empty. */
public final class SeenRank {
  /** Where a rank was seen. */
  public enum Origin {
    PROCESS,
    LOG,
    PLAN
  }

  public final Origin origin;
  public final String host;
  public final Optional<Topology> node;

  /** The host, unless several host names are known to be one machine, as those of pods can be. */
  public String machine;

  /** Tells the jobs of a machine apart. */
  public String job = "";

  public String pid = "";
  public Optional<Integer> rank = Optional.empty();
  public Optional<Integer> localRank = Optional.empty();
  public List<GpuId> gpus = List.of();

  /** Whether its GPUs, or that it runs on this kind of node, were inferred. */
  public boolean inferred;

  /** The CPUs that its work runs on. */
  public Optional<CpuSet> cpus = Optional.empty();

  /** The CPUs that it could be given. */
  public Optional<CpuSet> cpuset = Optional.empty();

  /** The CPUs near its GPU, where a log names them. */
  public Optional<CpuSet> gpuCpus = Optional.empty();

  public Map<String, String> environment = Map.of();

  /** The rank's own process, and then its workers. */
  public List<ObservedProcess> processes = List.of();

  public String quote = "";

  SeenRank(Origin origin, String host, Optional<Topology> node) {
    this.origin = origin;
    this.host = host;
    this.machine = host;
    this.node = node;
  }

  static List<SeenRank> ofPlan(Plan plan, Hardware hardware) {
    Map<String, List<Rank>> byHost =
        plan.ranks().stream()
            .collect(
                groupingBy(
                    rank -> rank.node().orElse(""), LinkedHashMap::new, Collectors.toList()));
    Function<String, Optional<Topology>> nodes = hardware.among(byHost.keySet());
    List<SeenRank> seen = new ArrayList<>();
    byHost.forEach(
        (host, ranks) -> {
          Optional<Topology> node =
              nodes
                  .apply(host)
                  .filter(
                      kind ->
                          ranks.stream().allMatch(rank -> kind.gpuIds().containsAll(rank.gpus())));
          CpuSet all =
              CpuSet.unionOf(ranks.stream().flatMap(rank -> rank.cpus().stream()).toList());
          for (Rank planned : ranks) {
            SeenRank rank = new SeenRank(Origin.PLAN, host, node);
            rank.rank = Optional.of(planned.rank());
            rank.localRank = Optional.of(planned.localRank());
            rank.gpus = node.isPresent() ? planned.gpus() : List.of();
            rank.cpus = planned.cpus().filter(cpus -> !cpus.isEmpty());
            rank.cpuset = Optional.of(all).filter(cpus -> !cpus.isEmpty());
            rank.quote =
                "the plan gives rank "
                    + planned.rank()
                    + " "
                    + DeviceNumbers.gpus(planned.gpus())
                    + " and "
                    + planned.cpus().map(cpus -> "CPUs " + cpus).orElse("no CPUs");
            seen.add(rank);
          }
        });
    return seen;
  }

  public Subject subject() {
    return rank.map(number -> new Subject("rank", number.toString()))
        .or(() -> localRank.map(number -> new Subject("local rank", number.toString())))
        .orElse(new Subject("pid", pid));
  }

  public Optional<Evidence.Setting> setting(String name) {
    return Optional.ofNullable(environment.get(name))
        .map(
            value ->
                new Evidence.Setting(name, value, "pid " + pid + " has " + name + "=" + value));
  }

  public Nearness nearness(CpuSet of) {
    return node.map(known -> Nearness.of(known, gpus, of)).orElse(Nearness.UNKNOWN);
  }

  /** Returns its quote, and which CPUs are near its GPUs. */
  public String quoteWithLocality() {
    return quote
        + node.map(
                known ->
                    "; near "
                        + DeviceNumbers.gpus(gpus)
                        + " are CPUs "
                        + Nearness.cpusNear(known, gpus))
            .orElse("");
  }

  public Stream<ObservedThreads> threads() {
    return processes.stream().flatMap(process -> process.threads().stream());
  }

  public boolean runsNccl() {
    return threads().anyMatch(threads -> Ascii.toLowerCase(threads.name()).contains("nccl"));
  }

  /** Returns whether the CPUs are known to be threads of one core. */
  public boolean isOneCore(CpuSet of) {
    return of.size() == 1
        || node.stream()
            .flatMap(known -> known.cpus().cores().stream())
            .anyMatch(core -> core.containsAll(of));
  }

  /** Returns whether its whole job is known to be on its host. */
  public boolean isOnOneHost() {
    return environment.containsKey("WORLD_SIZE")
        ? environment.get("WORLD_SIZE").equals(environment.get("LOCAL_WORLD_SIZE"))
        : "1".equals(environment.get("SLURM_NNODES"));
  }
}
