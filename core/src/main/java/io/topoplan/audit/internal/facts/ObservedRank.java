package io.topoplan.audit.internal.facts;

import com.google.auto.value.AutoBuilder;
import com.google.common.base.Ascii;
import io.topoplan.json.internal.ObservedProcess;
import io.topoplan.json.internal.ObservedThreads;
import io.topoplan.model.CpuSet;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One rank, from a running process, a log or a plan. What its source does not show is empty.
 *
 * @param machine the host, unless several host names are known to be one machine, as with pods
 * @param job a key that tells the jobs on a machine apart
 * @param inferred whether its GPUs, or the kind of node that it runs on, were assumed
 * @param cpus the CPUs that its work runs on
 * @param cpuset the CPUs that it is allowed to use
 * @param gpuCpus the CPUs near its GPU, if a log names them
 * @param processes the process of a running rank, followed by its workers
 * @param quote the log line or the sentence that shows the rank in a finding
 */
public record ObservedRank(
    Origin origin,
    Optional<String> host,
    Optional<Topology> node,
    Optional<String> machine,
    Optional<String> job,
    Optional<String> pid,
    Optional<Integer> rank,
    Optional<Integer> localRank,
    List<GpuId> gpus,
    boolean inferred,
    Optional<CpuSet> cpus,
    Optional<CpuSet> cpuset,
    Optional<CpuSet> gpuCpus,
    List<ObservedProcess> processes,
    String quote) {
  /** Where a rank was seen. */
  public enum Origin {
    PROCESS,
    LOG,
    PLAN
  }

  public static Builder builder(Origin origin, Optional<String> host, Optional<Topology> node) {
    Builder rank = new AutoBuilder_ObservedRank_Builder().origin(origin).host(host).machine(host);
    return rank.node(node).inferred(false).processes(List.of());
  }

  /** Collects what a source knows about a rank. */
  @AutoBuilder
  public abstract static class Builder {
    abstract Builder origin(Origin origin);

    abstract Builder host(Optional<String> host);

    abstract Builder node(Optional<Topology> node);

    public abstract Builder machine(Optional<String> machine);

    public abstract Builder job(Optional<String> job);

    public abstract Builder pid(Optional<String> pid);

    public abstract Builder rank(Optional<Integer> rank);

    public abstract Builder localRank(Optional<Integer> localRank);

    public abstract Builder gpus(List<GpuId> gpus);

    public abstract Builder inferred(boolean inferred);

    public abstract Builder cpus(Optional<CpuSet> cpus);

    public abstract Builder cpuset(Optional<CpuSet> cpuset);

    public abstract Builder gpuCpus(Optional<CpuSet> gpuCpus);

    public abstract Builder processes(List<ObservedProcess> processes);

    public abstract Builder quote(String quote);

    public abstract ObservedRank build();
  }

  /** Groups ranks by job and machine. */
  public static Collection<List<ObservedRank>> localJobs(List<ObservedRank> ranks) {
    return Groups.by(ranks.stream(), rank -> List.of(rank.machine(), rank.job()));
  }

  /** Returns the process id of a rank whose origin is {@link Origin#PROCESS}. */
  public long runningPid() {
    return processes().get(0).pid();
  }

  /** Returns the variables of a running rank, and none for any other. */
  public Map<String, String> environment() {
    return processes().isEmpty() ? Map.of() : processes().get(0).environment();
  }

  public Optional<Subject> subject() {
    return rank()
        .map(Subject::rank)
        .or(() -> localRank().map(local -> new Subject(Subject.Kind.LOCAL_RANK, local.toString())))
        .or(() -> pid().map(id -> new Subject(Subject.Kind.PID, id)));
  }

  public Optional<Setting> setting(String name) {
    return Optional.ofNullable(environment().get(name))
        .map(set -> new Setting(name, set, "pid " + runningPid() + " has " + name + "=" + set));
  }

  /** Returns how near some CPUs are to its GPUs. */
  public Nearness nearness(CpuSet of) {
    return node().map(known -> Nearness.of(known, gpus(), of)).orElse(Nearness.UNKNOWN);
  }

  /** Returns its quote, and which CPUs are near its GPUs. */
  public String quoteWithLocality() {
    String near = "; near " + DeviceNumbers.gpus(gpus()) + " are CPUs ";
    return quote() + node().map(known -> near + Nearness.cpusNear(known, gpus())).orElse("");
  }

  public Stream<ObservedThreads> threads() {
    return processes().stream().flatMap(process -> process.threads().stream());
  }

  public boolean runsNccl() {
    return threads().anyMatch(threads -> Ascii.toLowerCase(threads.name()).contains("nccl"));
  }

  /** Returns whether the CPUs are known to be threads of one core. */
  public boolean isOneCore(CpuSet of) {
    return of.size() == 1
        || node().stream()
            .flatMap(known -> known.cpus().cores().stream())
            .anyMatch(core -> core.containsAll(of));
  }

  /** Returns whether its whole job is known to be on its host. */
  public boolean isOnOneHost() {
    return environment().containsKey("WORLD_SIZE")
        ? environment().get("WORLD_SIZE").equals(environment().get("LOCAL_WORLD_SIZE"))
        : "1".equals(environment().get("SLURM_NNODES"));
  }
}
