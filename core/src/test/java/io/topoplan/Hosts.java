package io.topoplan;

import com.google.common.collect.Iterables;
import io.topoplan.model.Cluster;
import io.topoplan.model.Gpu;
import io.topoplan.model.MigInstance;
import io.topoplan.model.Network;
import io.topoplan.model.Topology;
import io.topoplan.plan.Rank;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;

/** Kinds of host, and networks of them, for the tests of schedulers. */
public final class Hosts {
  public static final long GIB = 1L << 30;
  public static final Topology DGX1 = of("dgx1-v100", "Tesla V100-SXM2-32GB", 512);
  public static final Topology A100 = of("dgx-a100", "NVIDIA A100-SXM4-80GB", 1024);

  /** Eight cards on two sockets, with a bridge on each pair. */
  public static final Topology BRIDGED = bridged();

  /** A DGX A100 whose GPUs 6 and 7 each have a 3g.40gb instance and two of 2g.20gb. */
  public static final Topology PARTLY_MIG = withMig(6);

  /** A tray of an NVL72 rack. */
  public static final Topology TRAY = tray();

  private Hosts() {}

  private static Topology of(String machine, String model, long gibibytes) {
    return changed(Fixtures.machine(machine), gpu -> gpu.toBuilder().model(model)).toBuilder()
        .memoryBytes(gibibytes * GIB)
        .build();
  }

  public static Topology changed(Topology node, Function<Gpu, Gpu.Builder> change) {
    return node.toBuilder()
        .gpus(node.gpus().stream().map(change).map(Gpu.Builder::build).toList())
        .build();
  }

  /** Returns a DGX A100 whose GPUs from an index on are in MIG mode. */
  public static Topology withMig(int first) {
    List<MigInstance> instances =
        Stream.of("3g.40gb", "2g.20gb", "2g.20gb")
            .map(
                profile ->
                    MigInstance.of(profile, Optional.empty(), Optional.empty(), Optional.empty()))
            .toList();
    return changed(
        A100, gpu -> gpu.toBuilder().migInstances(gpu.id().index() < first ? null : instances));
  }

  private static Topology bridged() {
    StringBuilder matrix =
        new StringBuilder("GPU0 GPU1 GPU2 GPU3 GPU4 GPU5 GPU6 GPU7 mlx5_0 CPU Affinity\n");
    for (int a = 0; a < 8; a++) {
      matrix.append("GPU" + a);
      for (int b = 0; b < 8; b++) {
        matrix.append(a == b ? " X" : a / 2 == b / 2 ? " NV4" : a / 4 == b / 4 ? " NODE" : " SYS");
      }
      matrix.append(a < 4 ? " NODE 0-31\n" : " SYS 32-63\n");
    }
    return parse(matrix + "mlx5_0 NODE NODE NODE NODE SYS SYS SYS SYS X\n", "NVIDIA RTX A6000");
  }

  private static Topology parse(String matrix, String model) {
    return changed(
        Assertions.assertDoesNotThrow(() -> Fixtures.parse(matrix)),
        gpu -> gpu.toBuilder().model(model));
  }

  private static Topology tray() {
    String matrix =
        """
        GPU0 GPU1 GPU2 GPU3 mlx5_0 mlx5_1 CPU Affinity
        GPU0 X NV18 NV18 NV18 NODE SYS 0-71
        GPU1 NV18 X NV18 NV18 NODE SYS 0-71
        GPU2 NV18 NV18 X NV18 SYS NODE 72-143
        GPU3 NV18 NV18 NV18 X SYS NODE 72-143
        mlx5_0 NODE NODE SYS SYS X SYS
        mlx5_1 SYS SYS NODE NODE SYS X
        """;
    return parse(matrix, "NVIDIA GB200");
  }

  /** Returns hosts n0, n1 and so on of these kinds, on one switch. */
  public static Cluster flat(Topology... kinds) {
    return underLeaves(List.of(List.of(kinds)));
  }

  /**
   * Returns hosts n0, n1 and so on, with a leaf for each list under one top switch. A leaf of trays
   * is a block.
   */
  public static Cluster underLeaves(List<List<Topology>> leaves) {
    Cluster.Builder cluster = Cluster.builder();
    Network.Builder network = Network.builder();
    List<Network.Switch> switches = new ArrayList<>();
    int next = 0;
    for (List<Topology> leaf : leaves) {
      List<String> names = new ArrayList<>();
      for (Topology node : leaf) {
        names.add("n" + next++);
        cluster.add(Iterables.getLast(names), node);
      }
      switches.add(new Network.Switch("s" + switches.size(), leaf.get(0) == TRAY));
      network.add(Iterables.getLast(switches), names, List.of());
    }
    return cluster
        .network(network.add(new Network.Switch("top", false), List.of(), switches).build())
        .build();
  }

  /** Returns the numbers of a plan's hosts, each once. */
  public static List<Integer> numbers(List<Rank> ranks) {
    return ranks.stream()
        .map(rank -> Integer.valueOf(rank.node().orElseThrow().substring(1)))
        .distinct()
        .toList();
  }
}
