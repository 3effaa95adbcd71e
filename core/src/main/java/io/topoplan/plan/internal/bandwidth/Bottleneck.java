package io.topoplan.plan.internal.bandwidth;

import static java.util.stream.Collectors.joining;

import com.google.common.primitives.Doubles;
import io.topoplan.internal.Plurals;
import io.topoplan.model.GpuId;
import io.topoplan.model.Link;
import io.topoplan.model.Nic;
import io.topoplan.model.NumaId;
import io.topoplan.model.Vertex;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * The links that limit some rings: those that are fullest, and of these, the likeliest to blame.
 */
final class Bottleneck {
  /** Rings run at one of a few rates, so a link that limits them need not be quite the fullest. */
  private static final double NEARLY_AS_FULL = 0.9;

  private static final int MAX_NAMED = 4;

  private final RouteTable table;
  private final List<GpuId> gpus = new ArrayList<>();
  private final List<Link> links = new ArrayList<>();
  private Arcs.Part part = Arcs.Part.IMPLIED;

  Bottleneck(RouteTable table, int[] members, Packing rings) {
    this.table = table;
    for (int gpu : members) {
      gpus.add(table.node.gpus().get(gpu).id());
    }
    double[] used = new double[rings.spare.length];
    for (int arc = 0; arc < used.length; arc++) {
      used[arc] = 1 - (double) rings.spare[arc] / table.capacities[arc];
    }
    double full = NEARLY_AS_FULL * Doubles.max(used);
    for (int arc = 0; arc < used.length; arc++) {
      if (used[arc] >= full && table.arcs.part(arc).compareTo(part) < 0) {
        part = table.arcs.part(arc);
        links.clear();
      }
      if (used[arc] >= full
          && table.arcs.part(arc) == part
          && !links.contains(table.arcs.link(arc))) {
        links.add(table.arcs.link(arc));
      }
    }
  }

  List<Link> links() {
    return links;
  }

  /** Returns the words that follow "limited by". */
  String describe() {
    String link = links.size() == 1 ? "link" : "links";
    return switch (part) {
      case NIC -> nics();
      case BETWEEN_NUMA_NODES ->
          "the "
              + link
              + " between NUMA nodes"
              + (ends().allMatch(NumaId.class::isInstance)
                  ? " " + DeviceNumbers.ranges(ends().toList())
                  : "");
      case MEASURED -> "the rates that were measured from " + DeviceNumbers.gpus(gpusAtEnds());
      case UPLINK, IMPLIED -> uplinks(link);
      case SLOT -> "the PCIe " + link + " of " + DeviceNumbers.gpus(gpusAtEnds());
      case FABRIC -> fabric();
      case FORWARDED -> "XGMI through other GPUs, for lack of direct links";
    };
  }

  private Stream<Vertex> ends() {
    return links.stream().flatMap(link -> Stream.of(link.a(), link.b())).distinct();
  }

  private List<GpuId> gpusAtEnds() {
    return table.node.gpuIds().stream().filter(ends().toList()::contains).toList();
  }

  private String nics() {
    List<String> names =
        table.nics.stream()
            .filter(nic -> ends().anyMatch(nic.id()::equals))
            .map(Nic::label)
            .toList();
    if (names.size() == 1) {
      return "the NIC " + names.get(0);
    }
    return names.size() <= MAX_NAMED
        ? "the NICs " + String.join(", ", names)
        : names.size() + " NICs";
  }

  private String uplinks(String link) {
    List<Vertex> switches = links.stream().map(Link::a).toList();
    List<GpuId> below =
        gpus.stream()
            .filter(gpu -> !Collections.disjoint(table.tree.above(gpu), switches))
            .toList();
    return "the PCIe up"
        + link
        + " above "
        + (below.isEmpty() ? "the NICs" : DeviceNumbers.gpus(below));
  }

  private String fabric() {
    Link first = links.get(0);
    String kind = first.kind() == Link.Kind.NVLINK ? "NVLink" : first.kind() + " link";
    if (first.b() instanceof GpuId) {
      if (links.size() == 1) {
        return "the "
            + (first.count() == 1 ? kind : Plurals.count(first.count(), kind))
            + " between "
            + first.a()
            + " and "
            + first.b();
      }
      return "the "
          + kind
          + "s "
          + (links.size() < MAX_NAMED
              ? links.stream().map(link -> link.a() + "-" + link.b()).collect(joining(", "))
              : "among " + DeviceNumbers.gpus(gpusAtEnds()));
    }
    return "the "
        + Plurals.count(first.count(), kind)
        + " from "
        + (links.size() == gpus.size() ? "each GPU" : DeviceNumbers.gpus(gpusAtEnds()))
        + " to the switch";
  }
}
