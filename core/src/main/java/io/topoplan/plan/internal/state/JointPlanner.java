package io.topoplan.plan.internal.state;

import com.google.common.collect.ContiguousSet;
import com.google.common.collect.Iterables;
import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Multimaps;
import com.google.common.collect.Streams;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.Goal;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.internal.JobPlanner;
import io.topoplan.plan.internal.hosts.FreeHosts;
import io.topoplan.plan.internal.node.Job;
import io.topoplan.plan.internal.node.NodeModel;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Plans independent jobs together. The largest choose their hosts first, and then those of each
 * host divide its GPUs.
 */
public final class JointPlanner {
  private final Books books;
  private final List<Job> jobs;
  private final Placement[] placements;

  /** Takes books that it may change. */
  public JointPlanner(Books books, List<Job> jobs) {
    this.books = books;
    this.jobs = jobs;
    this.placements = new Placement[jobs.size()];
  }

  public List<Placement> plan() {
    List<Integer> smallestFirst =
        IntStream.range(0, jobs.size())
            .boxed()
            .sorted(Comparator.comparingLong(this::size))
            .toList();
    smallestFirst.stream()
        .sorted(Comparator.comparingLong(job -> -size(job)))
        .forEach(job -> place(job, plan(jobs.get(job), books.free)));

    ListMultimap<Integer, Integer> byHost = MultimapBuilder.treeKeys().arrayListValues().build();
    for (int job : smallestFirst) {
      // On a lone host, another division may make room for a job that was refused.
      Set<Integer> hosts =
          placements[job] instanceof Plan
              ? books.hostsOf(name(job))
              : ContiguousSet.closedOpen(0, books.engine.names.size());
      if (hosts.size() == 1
          && jobs.get(job).wantsWholeGpus()
          && jobs.get(job).request().goal() == Goal.COLLECTIVE) {
        byHost.put(Iterables.getOnlyElement(hosts), job);
      }
    }
    Multimaps.asMap(byHost).forEach(this::divide);
    return List.of(placements);
  }

  private long size(int job) {
    return jobs.get(job).gpusFor(jobs.get(job).request().ranks().orElse(Integer.MAX_VALUE));
  }

  /** Returns a name that none of the caller's jobs has. */
  private static String name(int job) {
    return "\0" + job;
  }

  private Placement plan(Job job, FreeHosts free) {
    return new JobPlanner(books.engine, job).plan(free);
  }

  private void place(int job, Placement placement) {
    placements[job] = placement;
    if (placement instanceof Plan plan) {
      books.put(name(job), plan.ranks());
    }
  }

  /** Plans a job on just these GPUs of one host. */
  private Placement planOn(int job, int host, List<GpuId> gpus) {
    PlanRequest request = jobs.get(job).request();
    List<GpuId> offered =
        gpus.stream().filter(gpu -> request.freeGpus().orElse(gpus).contains(gpu)).toList();
    FreeHosts only =
        new FreeHosts(
            books.engine.tree,
            books.engine.models,
            each -> each == host ? books.vacancy(host) : FreeHosts.NOTHING);
    return plan(jobs.get(job).with(request.toBuilder().freeGpus(offered).build()), only);
  }

  private static List<GpuId> gpusOf(Placement placement) {
    return placement.planOrThrow().ranks().stream()
        .flatMap(rank -> rank.gpus().stream())
        .distinct()
        .sorted()
        .toList();
  }

  private void divide(int host, List<Integer> members) {
    if (members.size() < 2) {
      return;
    }
    Map<Integer, Placement> before = Maps.toMap(members, job -> placements[job]);
    members.forEach(this::release);
    NodeModel node = books.engine.models.get(host);
    List<GpuId> free =
        books.vacancy(host).gpus().stream()
            .filter(gpu -> node.gpus.topology.jobGpus().contains(gpu))
            .toList();
    List<GpuDivision.Need> needs = new ArrayList<>();
    for (int job : members) {
      if (planOn(job, host, free) instanceof Plan alone) {
        needs.add(
            new GpuDivision.Need(
                gpusOf(alone),
                gpus -> planOn(job, host, gpus) instanceof Plan,
                jobs.get(job).request()));
      }
    }
    if (needs.size() == members.size()
        && needs.stream().mapToInt(need -> need.alone().size()).sum() <= free.size()) {
      boolean allFit = before.values().stream().allMatch(Plan.class::isInstance);
      GpuDivision division =
          new GpuDivision(
              node,
              free,
              needs,
              allFit ? before.values().stream().map(JointPlanner::gpusOf).toList() : List.of());
      for (int i = 0; i < division.best().size(); i++) {
        int job = members.get(i);
        Placement placement = planOn(job, host, division.best().get(i));
        place(
            job,
            placement instanceof Plan plan
                ? explained(plan, members.size(), division.isProved())
                : placement);
      }
      if (members.stream().allMatch(job -> books.jobs().contains(name(job)))) {
        return;
      }
    }
    members.forEach(this::release);
    before.forEach(this::place);
  }

  private void release(int job) {
    if (books.jobs().contains(name(job))) {
      books.release(name(job));
    }
  }

  /**
   * Says why the job has these GPUs, in place of the reasons of a planner that was offered no
   * others.
   */
  private Plan explained(Plan plan, int sharing, boolean isProved) {
    String gpus = DeviceNumbers.gpus(gpusOf(plan)) + ": ";
    String why =
        gpus
            + "its part of the division among "
            + sharing
            + " jobs that gives the slowest the most bandwidth, and then shares the fewest PCIe"
            + " uplinks and NUMA nodes.";
    Stream<String> others =
        plan.reasons().stream()
            .filter(reason -> !reason.contains(gpus) && !reason.contains("weakest link is"));
    Stream<String> limit =
        isProved
            ? Stream.empty()
            : Stream.of(
                "The search reached its step budget, so this division is not proved to be the"
                    + " best.");
    return plan.toBuilder()
        .optimal(plan.optimal() && isProved && books.engine.names.size() == 1)
        .reasons(Streams.concat(Stream.of(why), limit, others).toList())
        .build();
  }
}
