package io.topoplan.audit.internal.rules.network;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.Maps;
import com.google.common.collect.MultimapBuilder;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.model.GpuFabric;
import io.topoplan.model.GpuId;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import io.topoplan.model.internal.network.HostJoin;
import io.topoplan.model.internal.network.Majority;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Checks that each GPU has joined the NVLink fabric that its neighbours are in. */
public final class NvlinkDomainRules {
  private static final String ADVICE =
      "Read the fabric manager's log, on the host or on the rack's NVLink switch tray. Once it has"
          + " set the fabric up, reset the GPUs, and check:";
  private static final String CHECK = "nvidia-smi -q | grep -A6 '^ *Fabric'";

  private NvlinkDomainRules() {}

  public static void gpuOutsideFabric(Evidence evidence, Verdict verdict) {
    Hardware hardware = evidence.hardware();
    hardware
        .named()
        .forEach((host, node) -> checkNode(Optional.of(Subject.host(host)), node, verdict));
    hardware
        .node()
        .filter(node -> node.hostName().isEmpty())
        .ifPresent(node -> checkNode(Optional.empty(), node, verdict));
    evidence
        .networks()
        .configured()
        .ifPresent(
            file ->
                file.network()
                    .blocks()
                    .forEach((block, hosts) -> checkBlock(block, hosts, hardware, verdict)));
  }

  private static void checkNode(Optional<Subject> host, Topology node, Verdict verdict) {
    // Only the sources that tell the persistence mode tell of a fabric.
    verdict.checks(
        node.gpus().stream()
            .anyMatch(gpu -> gpu.fabric().isPresent() || gpu.persistenceMode().isPresent()));
    Optional<String> usual = HostJoin.clique(node);
    ListMultimap<String, GpuId> byCause =
        MultimapBuilder.linkedHashKeys().arrayListValues().build();
    node.gpus()
        .forEach(
            gpu ->
                gpu.fabric()
                    .flatMap(fabric -> cause(fabric, usual))
                    .ifPresent(cause -> byCause.put(cause, gpu.id())));
    for (String cause : byCause.keySet()) {
      String gpus = DeviceNumbers.gpus(byCause.get(cause));
      verdict
          .fire(
              "The NVLink fabric does not fully serve "
                  + gpus
                  + ": "
                  + cause
                  + ". CUDA may fail to start, or traffic leave NVLink.",
              ADVICE,
              CHECK)
          .of(host)
          .quoting("the driver says of " + gpus + " that " + cause);
    }
  }

  private static Optional<String> cause(GpuFabric fabric, Optional<String> usual) {
    if (fabric.state() != GpuFabric.State.COMPLETED) {
      return Optional.of(
          "its registration "
              + (fabric.state() == GpuFabric.State.IN_PROGRESS
                  ? "is still in progress"
                  : "has not started"));
    }
    if (!fabric.faults().isEmpty()) {
      return Optional.of(String.join(", and ", fabric.faults()));
    }
    return usual
        .filter(clique -> !fabric.clique().equals(usual))
        .map(
            clique ->
                "it is in clique "
                    + fabric.clique().orElse("none")
                    + ", and the host's other GPUs in "
                    + clique);
  }

  private static void checkBlock(
      Network.Switch block, List<String> hosts, Hardware hardware, Verdict verdict) {
    Map<String, String> cliques = new LinkedHashMap<>();
    hosts.forEach(
        host ->
            hardware
                .named(host)
                .flatMap(HostJoin::clique)
                .ifPresent(clique -> cliques.put(host, clique)));
    String usual = Majority.commonest(cliques.values().stream()).orElse("");
    Maps.filterValues(cliques, clique -> !clique.equals(usual))
        .forEach(
            (host, clique) ->
                verdict
                    .fire(
                        "Slurm has the host in block %s, whose GPUs are in clique %s, but its own are in %s and cannot reach them over NVLink."
                            .formatted(block.name(), usual, clique),
                        "Put the host back into its rack's NVLink partition, or write the blocks"
                            + " anew:",
                        "topoplan slurm --fleet captures/ --file topology.conf")
                    .of(Subject.host(host))
                    .quoting(host + " reports clique " + clique));
  }
}
