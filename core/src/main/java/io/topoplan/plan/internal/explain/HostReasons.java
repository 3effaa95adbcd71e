package io.topoplan.plan.internal.explain;

import com.google.common.collect.ImmutableList;
import io.topoplan.model.internal.network.NetworkTree;
import io.topoplan.plan.HostPolicy;
import io.topoplan.plan.Mapping;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import io.topoplan.plan.internal.hosts.HostAllocation;
import io.topoplan.plan.internal.hosts.HostOutcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SortedMap;

/** Puts the choice of hosts and the order of ranks into sentences. */
public final class HostReasons {
  private HostReasons() {}

  /** Says why a search took these hosts. */
  public static List<String> of(
      HostOutcome.Chosen choice, NetworkTree tree, List<String> hostNames) {
    return choice.pick().top() == null
        ? ofOneHost(hostNames.get(choice.allocations().get(0).host()), choice.fasterSpreadOut())
        : noting(ofTightest(choice, tree), choice.fasterSpreadOut());
  }

  /** Says why a whole job is on this host. */
  public static List<String> ofOneHost(String host, boolean fasterSpreadOut) {
    return noting(
        List.of(
            "The job fits on one host. Of those with room, "
                + host
                + " is the best for near cores, then for keeping idle hosts whole, then for"
                + " bandwidth."),
        fasterSpreadOut);
  }

  private static List<String> noting(List<String> reasons, boolean fasterSpreadOut) {
    return !fasterSpreadOut
        ? reasons
        : ImmutableList.<String>builder()
            .addAll(reasons)
            .add(
                "The job would have more bandwidth on more hosts, or on hosts farther apart; to"
                    + " spread it, give fewer ranks per node.")
            .build();
  }

  /** Adds to an answer that some vacancies were left out, and why the first was. */
  public static Placement withLeftOut(Placement placement, SortedMap<String, String> causes) {
    if (causes.isEmpty()) {
      return placement;
    }
    String note =
        "vacancy of "
            + causes.firstKey()
            + " was left out ("
            + causes.get(causes.firstKey())
            + ")"
            + (causes.size() == 1 ? "" : ", and " + (causes.size() - 1) + " more");
    if (placement instanceof Refusal refusal) {
      Refusal noted =
          Refusal.of(
                  refusal.cause(),
                  refusal.requested(),
                  refusal.available(),
                  refusal.message() + "; the " + note)
              .on(refusal.hosts());
      return refusal.canEverFit() ? noted : noted.forEver();
    }
    Plan plan = placement.planOrThrow();
    return plan.toBuilder()
        .reasons(
            ImmutableList.<String>builder().addAll(plan.reasons()).add("The " + note + ".").build())
        .build();
  }

  private static List<String> ofTightest(HostOutcome.Chosen choice, NetworkTree tree) {
    List<HostAllocation> parts = choice.allocations();
    NetworkTree.Branch top = Objects.requireNonNull(choice.pick().top());
    long leaves = choice.pick().leaves();
    String where =
        tree.branches().size() == 1
            ? ""
            : (leaves == 1 ? "" : ", on " + leaves + " switches or blocks,")
                + " under "
                + (top.device().block() ? "block " : "switch ")
                + top.device().name()
                + "; nothing lower has room for it";
    String hosts =
        "The job takes "
            + parts.size()
            + " hosts"
            + where
            + ". Among as few hosts, these have the best GPUs for it, and then the least left over"
            + (choice.proved() ? "." : ", as far as a greedy search can tell.");
    boolean takesAllGpus =
        parts.stream()
            .allMatch(
                part ->
                    part.capacity().job.gpusFor(part.ranks()) == part.capacity().node.gpus.size);
    if (takesAllGpus
        || !parts.get(0).capacity().job.wantsWholeGpus()
        || !parts.get(0).capacity().node.gpus.hasRails()) {
      return List.of(hosts);
    }
    return List.of(
        hosts,
        choice.sameRails()
            ? "Every host uses GPUs of the same positions, and so the same rails."
            : "No set of hosts as tight and as fast was found with the same GPUs free and as"
                + " many cores near them, so some traffic changes rails.");
  }

  /** Says what mapping the traffic gained. */
  public static String ofMapping(Mapping mapping) {
    double cost = mapping.planned().meanCost();
    double ofBlockOrder = mapping.blockOrder().meanCost();
    if (cost == ofBlockOrder) {
      return "Ranks keep block order: for "
          + mapping.traffic()
          + ", no other "
          + (mapping.optimal() ? "costs less." : "was found to cost less.");
    }
    return "Ranks are mapped for "
        + mapping.traffic()
        + ", at "
        + Math.round(100 * cost / ofBlockOrder)
        + "% of the cost of block order. "
        + (mapping.optimal()
            ? "No other order costs less."
            : "That is not proved to be the least.");
  }

  /**
   * Introduces the reasons of one host, in a job that has several.
   *
   * @param weakest the host that those are for; empty if all hosts are laid out alike
   */
  public static List<String> ofSeveralHosts(
      PlanRequest request,
      NetworkTree tree,
      int hosts,
      boolean crossesNetwork,
      Optional<String> weakest) {
    List<String> reasons = new ArrayList<>();
    if (request.hosts().kind() != HostPolicy.Kind.BEST) {
      reasons.add(
          "The job takes "
              + hosts
              + " of the given hosts, in their order"
              + (tree.branches().size() == 1 ? ", which are taken to share one switch." : "."));
    }
    reasons.add(
        (request.traffic().isPresent() ? "" : "Ranks fill one host after another. ")
            + "What follows is for "
            + weakest.map(host -> host + "; no host is slower.").orElse("each host."));
    if (request.floor().isPresent()) {
      reasons.add(
          crossesNetwork
              ? "The floor holds inside each host, not between hosts."
              : "The floor holds inside each host, and the hosts are in one block.");
    }
    return reasons;
  }
}
