package io.topoplan.plan.internal.explain;

import io.topoplan.internal.Plurals;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.plan.GpuChoice;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.internal.cpu.CpuAssignment;
import io.topoplan.plan.internal.gpu.GpuTable;
import io.topoplan.plan.internal.gpu.Slots;
import io.topoplan.plan.internal.hosts.HostCapacity;
import io.topoplan.plan.internal.hosts.PlannedHost;
import io.topoplan.plan.internal.node.GpuConstraint;
import io.topoplan.plan.internal.node.NodeLayout;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/** Puts the decisions for one host into sentences. */
public final class NodeReasons {
  private final PlannedHost part;
  private final HostCapacity capacity;
  private final GpuTable gpus;
  private final PlanRequest request;
  private final NodeLayout layout;
  private final CpuAssignment cpus;
  private final List<String> reasons = new ArrayList<>();

  public NodeReasons(PlannedHost part) {
    this.part = part;
    this.capacity = part.capacity();
    this.gpus = part.gpus();
    this.request = capacity.job.request();
    this.layout = part.layout();
    this.cpus = layout.cpus;
  }

  /** Returns the sentences, which compare the choice with taking the first free GPUs. */
  public List<String> explain() {
    if (!capacity.job.wantsGpus()) {
      reasons.add(
          "The ranks have no GPUs, and are spread over the sockets, NUMA nodes and L3 caches.");
      explainCpus();
      return reasons;
    }
    if (capacity.job.wantsMig()) {
      reasons.add(
          "Each rank has a "
              + request.migProfile().orElseThrow()
              + " instance, from the GPUs that have the fewest free.");
    } else {
      explainGpus();
    }
    explainCpus();
    if (!gpus.nics.isEmpty()) {
      reasons.add("Each GPU has its nearest NIC; NICs that are as near share the load.");
    } else if (!gpus.topology.nics().isEmpty()) {
      reasons.add("No NIC is given: every port is down.");
    }
    return reasons;
  }

  private void explainGpus() {
    GpuChoice choice = layout.choice;
    reasons.add(
        DeviceNumbers.gpus(choice.gpus())
            + ": "
            + whyThese(choice, capacity.freeGpus.cardinality())
            + ".");
    if (!choice.optimal()) {
      reasons.add(
          "The search reached its step budget, so this choice is not proved to be the best.");
    }
    if (part.leavesTrafficOpen()) {
      reasons.add(
          "Other GPUs were not proved worse for the traffic, since it is mapped after they are"
              + " chosen.");
    }
    if (!capacity.choosesByTraffic(layout.slots.size())) {
      choice.weakestLink().ifPresent(link -> compare(link, choice, part.firstFreeGpus()));
    }
    List<GpuId> split =
        choice.gpus().stream()
            .filter(gpu -> gpus.topology.gpu(gpu).migEnabled().orElse(false))
            .toList();
    if (!split.isEmpty()) {
      reasons.add(
          "MIG is on for "
              + DeviceNumbers.gpus(split)
              + ". This plan is for whole GPUs; ask for a profile to get MIG instances.");
    }
    explainLeftOut();
    explainOrder(choice);
  }

  private void explainLeftOut() {
    BitSet otherType =
        capacity.supply.kind.passing(GpuConstraint.MEMORY, capacity.supply.offeredGpus);
    otherType.andNot(capacity.freeGpus);
    if (!otherType.isEmpty()) {
      reasons.add(
          "Left out, since a job keeps to one model: "
              + DeviceNumbers.gpus(gpus.ids(otherType.stream().toArray()))
              + ".");
    }
    List<GpuId> offered = gpus.topology.jobGpus();
    List<GpuId> leftOut =
        gpus.topology.gpus().stream()
            .filter(gpu -> gpu.usable() && !offered.contains(gpu.id()))
            .map(Gpu::id)
            .toList();
    if (request.freeGpus().isEmpty() && request.gpuModel().isEmpty() && !leftOut.isEmpty()) {
      reasons.add(
          "Left out, as in MIG mode or from another vendor, unless named as free: "
              + DeviceNumbers.gpus(leftOut)
              + ".");
    }
  }

  private String whyThese(GpuChoice choice, int free) {
    int count = choice.gpus().size();
    if (count == free) {
      return count == 1 ? "the only free GPU" : "all that are free";
    }
    if (!capacity.candidates.equals(capacity.freeGpus)) {
      return "the rails that the job's hosts have in common";
    }
    String among =
        "of the "
            + free
            + " free GPUs"
            + (request.requiredGpus().isEmpty()
                ? ""
                : ", and including " + DeviceNumbers.gpus(request.requiredGpus()))
            + ", ";
    int ranks = layout.slots.size();
    boolean byBandwidth = capacity.ringModel(ranks) != null;
    if (capacity.choosesByTraffic(ranks)) {
      return among
          + "the set that serves the traffic best"
          + (byBandwidth ? ", then has the most bandwidth" : "");
    }
    if (count == 1) {
      return among
          + "the best for "
          + (byBandwidth ? "bandwidth to the network, then for " : "")
          + "free cores, then for a near NIC, then for what it leaves to later jobs";
    }
    return among
        + switch (request.goal()) {
          case COLLECTIVE ->
              "the set with "
                  + (byBandwidth ? "the most bandwidth, then " : "")
                  + "the best weakest link in its ring, then the highest sum of pair weights ("
                  + choice.weightSum()
                  + ")";
          case PAIRWISE ->
              "the set with the highest sum of pair weights (" + choice.weightSum() + ")";
          case HOST_BANDWIDTH ->
              "the set that shares the fewest PCIe uplinks, then the fewest NUMA nodes";
        };
  }

  private void compare(DevicePath weakest, GpuChoice choice, GpuChoice first) {
    String firstFree = "the first " + first.gpus().size() + " free GPUs";
    DevicePath other = first.weakestLink().orElseThrow();
    String gives =
        other.label().equals(weakest.label())
            ? other.label() + " too, with a pair sum of " + first.weightSum()
            : link(other);
    String comparison =
        first.gpus().equals(choice.gpus())
            ? "these are also " + firstFree
            : "just taking "
                + firstFree
                + " ("
                + DeviceNumbers.ranges(first.gpus())
                + ") gives "
                + gives;
    reasons.add(
        (capacity.isWholeJob(layout.slots.size()) ? "The" : "Inside the host, the")
            + " weakest link is "
            + link(weakest)
            + "; "
            + comparison
            + ".");
  }

  private void explainOrder(GpuChoice choice) {
    if (request.gpusPerRank() > 1 && layout.slots.size() > 1) {
      if (!gpus.areEquallyJoined(gpus.members(choice.gpus()))) {
        reasons.add(
            "Each rank has GPUs that are as well joined as all ranks can have"
                + (Slots.dividesExactly(gpus, gpus.members(choice.gpus()), layout.slots.size())
                    ? "."
                    : " along the ring."));
      }
      return;
    }
    if (choice.gpus().size() < 3 || layout.slots.size() == 1 || request.traffic().isPresent()) {
      return;
    }
    if (choice.ring().equals(choice.gpus())) {
      reasons.add("Ranks keep index order, which is as good a ring as any.");
    } else if (choice.gpus().size() == gpus.size) {
      reasons.add(
          "Ranks keep index order: the job has the whole node, and NCCL builds its own rings.");
    } else {
      reasons.add(
          "Ranks follow the ring " + DeviceNumbers.list(choice.ring()).replace(",", " > ") + ".");
    }
  }

  private void explainCpus() {
    List<NodeLayout.Slot> slots = layout.slots;
    CpuSet bound = CpuSet.unionOf(slots.stream().flatMap(slot -> slot.cpus().stream()).toList());
    if (bound.isEmpty()) {
      reasons.add(
          (capacity.job.wantsGpus()
                  ? "No source tells which CPUs are near these GPUs"
                  : "No source lists all the CPUs, as `lscpu -p` does")
              + ", so the ranks are left unbound.");
      return;
    }
    if (cpus.sharing() != CpuAssignment.Sharing.NOTHING) {
      reasons.add("There are fewer free cores than ranks, so single CPUs are assigned.");
      return;
    }
    CpuSet isolated = gpus.topology.cpus().isolated();
    if (!isolated.isEmpty()) {
      reasons.add(
          isolated.intersects(bound)
              ? "The CPUs are isolated, so each thread must be pinned, or all stay on one."
              : "CPUs "
                  + isolated
                  + " are isolated, and left out: the kernel moves no thread to or from them.");
    }
    boolean coresKnown = CpuSet.unionOf(gpus.topology.cpus().cores()).containsAll(bound);
    boolean local =
        IntStream.range(0, slots.size())
            .allMatch(
                slot ->
                    slots.get(slot).cpus().isEmpty()
                        || (!cpus.near(slot).isEmpty() && !cpus.isRemote(slot)));
    reasons.add(
        "Each "
            + (slots.stream().allMatch(slot -> slot.cpus().isPresent()) ? "" : "bound ")
            + "rank has "
            + Plurals.count(cpus.share(), coresKnown ? "core" : "CPU")
            + " of its own"
            + (local ? " near its GPU" + (request.gpusPerRank() > 1 ? "s" : "") : "")
            + (request.coresPerRank().isPresent() ? ", as asked" : whyThatMany())
            + (request.useSmt() || !coresKnown ? "." : ", without SMT siblings."));
    if (!coresKnown) {
      reasons.add(
          "The ranks' CPUs are disjoint, but ranks may share cores: SMT siblings are unknown"
              + (request.useSmt() ? "" : ", and so could not be left out")
              + ". Add the output of `lscpu -p`.");
    }
  }

  private String whyThatMany() {
    return switch (capacity.job.cores()) {
      case NEAR -> ", the most that all can have";
      case FAIR ->
          cpus.isOwnShare() ? ", its fair share of the host" : ", its part of those that are left";
      case ALL -> ", or one more, so that none is left over";
    };
  }

  private static String link(DevicePath path) {
    return path.label() + " (" + path.a() + "-" + path.b() + ")";
  }
}
