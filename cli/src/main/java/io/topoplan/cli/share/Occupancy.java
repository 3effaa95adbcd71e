package io.topoplan.cli.share;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import io.topoplan.host.internal.capture.GpuJobs;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.host.internal.share.Claim;
import io.topoplan.host.internal.share.ClaimFolder;
import io.topoplan.host.internal.share.ClaimFolder.Posted;
import io.topoplan.internal.SafeText;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.Cpus;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Refusal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What is taken of a node at one moment, by running jobs and by claims. */
public final class Occupancy {
  private final Topology node;
  private final Optional<Machine> live;
  private final Set<GpuId> running;
  private final List<Posted> claims;

  private Occupancy(
      Topology node, Optional<Machine> live, Set<GpuId> running, List<Posted> claims) {
    this.node = node;
    this.live = live;
    this.running = running;
    this.claims = claims;
  }

  /**
   * Returns the jobs that a node's sources show. If it was just read from a machine, that can name
   * them.
   */
  public static Occupancy of(Topology node, Optional<Machine> live) {
    Map<GpuId, List<Long>> onAmd =
        live.map(machine -> GpuJobs.onAmd(machine, node)).orElse(Map.of());
    // A job on one MIG instance says nothing of the others.
    Stream<Gpu> whole = node.gpus().stream().filter(gpu -> !gpu.migEnabled().orElse(false));
    return new Occupancy(
        node,
        live,
        whole
            .filter(
                gpu ->
                    gpu.inUse().orElse(false) || !onAmd.getOrDefault(gpu.id(), List.of()).isEmpty())
            .map(Gpu::id)
            .collect(toSet()),
        List.of());
  }

  /** Returns the same, and for a live machine its claims. */
  public static Occupancy now(
      Topology node, Optional<Machine> live, Map<String, String> environment) {
    return of(node, live)
        .with(
            live.isEmpty()
                ? List.of()
                : ofOthers(new ClaimFolder(environment).read(), environment));
  }

  /**
   * Leaves out the claims within which this process runs. Whoever waits for those must not hold it
   * up either.
   */
  static List<Posted> ofOthers(List<Posted> claims, Map<String, String> environment) {
    List<String> enclosing =
        Splitter.on(',').splitToList(environment.getOrDefault(ClaimFolder.ENCLOSING, ""));
    List<Posted> others =
        claims.stream().filter(each -> !enclosing.contains(each.claim().job().toString())).toList();
    return others.size() == claims.size()
        ? claims
        : others.stream().filter(each -> !each.claim().isWaiting()).toList();
  }

  Occupancy with(List<Posted> others) {
    return new Occupancy(node, live, running, others);
  }

  Occupancy withoutRunningJobs() {
    return new Occupancy(node, live, Set.of(), claims);
  }

  boolean hasRunningJobs() {
    return !running.isEmpty();
  }

  boolean isClaimed(String device) {
    return claims.stream().anyMatch(each -> each.claim().has(device));
  }

  public boolean isTaken(GpuId gpu) {
    return running.contains(gpu) || isClaimed(Claim.nameOf(node.gpu(gpu)));
  }

  public List<GpuId> takenGpus() {
    return node.gpuIds().stream().filter(this::isTaken).toList();
  }

  /** Returns all threads of the cores that are claimed. */
  public CpuSet takenCpus() {
    return claims.isEmpty()
        ? CpuSet.empty()
        : Cpus.withSiblings(
            node.cpus(), CpuSet.unionOf(claims.stream().map(each -> each.claim().cpus()).toList()));
  }

  /** Says who has each GPU that is taken. */
  public Map<GpuId, String> holders() {
    Map<GpuId, List<String>> jobs =
        live.filter(unused -> hasRunningJobs())
            .map(machine -> GpuJobs.describe(machine, node))
            .orElse(Map.of());
    return Maps.toMap(takenGpus(), gpu -> holder(gpu, jobs.getOrDefault(gpu, List.of())));
  }

  private String holder(GpuId gpu, List<String> jobs) {
    List<Posted> own =
        claims.stream().filter(each -> each.claim().has(Claim.nameOf(node.gpu(gpu)))).toList();
    Optional<Posted> holder = own.stream().filter(each -> !each.claim().isWaiting()).findFirst();
    if (holder.isPresent()) {
      long minutes = Math.max(0, Duration.between(holder.get().since(), Instant.now()).toMinutes());
      return "claimed by "
          + who(holder.get())
          + (minutes == 0
              ? ""
              : " for " + (minutes < 60 ? "" : minutes / 60 + " h ") + minutes % 60 + " min");
    }
    if (running.contains(gpu)) {
      return jobs.isEmpty()
          ? "in use"
          : "in use by "
              + String.join(" and ", Iterables.limit(jobs, 2))
              + (jobs.size() > 2 ? " and others" : "");
    }
    return "kept for " + who(own.get(0)) + ", who is waiting";
  }

  private static String who(Posted posted) {
    return SafeText.printable(posted.user()) + " (pid " + posted.claim().process().pid() + ")";
  }

  /**
   * Says in one line who has these GPUs, such as "GPUs 0-1: claimed by alice (pid 4711)"; nothing
   * if all are free.
   */
  public String describe(Collection<GpuId> among) {
    Map<String, List<GpuId>> byHolder = new LinkedHashMap<>();
    Maps.filterKeys(holders(), among::contains)
        .forEach(
            (gpu, holder) ->
                byHolder.computeIfAbsent(holder, unused -> new ArrayList<>()).add(gpu));
    return byHolder.entrySet().stream()
        .map(each -> DeviceNumbers.gpus(each.getValue()) + ": " + each.getKey())
        .collect(joining("; "));
  }

  /** Returns a refusal that also says who has these GPUs. */
  public Refusal explain(Refusal refusal, Collection<GpuId> among) {
    String who = describe(among);
    return who.isEmpty()
        ? refusal
        : Refusal.of(
            refusal.cause(),
            refusal.requested(),
            refusal.cause() == Refusal.Cause.TOO_FEW_GPUS ? 0 : refusal.available(),
            refusal.message() + ". " + who);
  }
}
