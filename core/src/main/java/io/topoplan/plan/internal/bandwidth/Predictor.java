package io.topoplan.plan.internal.bandwidth;

import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.LinkRates;
import io.topoplan.plan.Prediction;
import java.util.List;
import java.util.Optional;

/**
 * Makes one {@link Prediction}. It takes the rings of the likeliest hardware, adds what NVSwitch
 * gains by reducing in the switch, and widens the figure to a range: by how far measurements stray
 * from the model, and by how much slower or faster the hardware might be.
 */
final class Predictor {
  /** The least and the most that is measured, as shares of the model's figure. */
  private enum Spread {
    NVLINK(0.85, 1.15),
    /** From the rings' figure to that with NVLS. */
    NVLS(0.93, 1.05),
    XGMI(0.7, 1.15),
    /** Through PCIe switches, between GPUs or to a NIC. */
    DIRECT(0.8, 1.1),
    THROUGH_CPU(0.6, 1.5),
    /** Through the kernel's TCP stack. */
    SOCKETS(0.2, 1),
    /** Between NVL72 racks, where the network's switches decide, and the model has none. */
    BETWEEN_BLOCKS(0.45, 1.15);

    final double low;
    final double high;

    Spread(double low, double high) {
      this.low = low;
      this.high = high;
    }
  }

  /** NVLS gains no more beyond this many GPUs. */
  private static final int MAX_GPUS_FOR_GAIN = 8;

  /** With fewer GPUs on each host, NCCL does not take its NVLS tree. */
  private static final int MIN_GPUS_FOR_TREE = 5;

  private final BandwidthModel model;
  private final Topology node;
  private final int[] gpus;
  private final JobExtent job;

  Predictor(BandwidthModel model, Topology node, int[] gpus, JobExtent job) {
    this.model = model;
    this.node = node;
    this.gpus = gpus;
    this.job = job;
  }

  double likeliest() {
    return rounded(figure(Hardware.Guess.LIKELIEST));
  }

  Optional<Prediction> predict() {
    Hardware.Guess likeliest = Hardware.Guess.LIKELIEST;
    boolean throughNics =
        job.usesNetwork()
            && (job.hostsInBlock() == 1 || ofNetwork(likeliest) < ofFabric(likeliest));
    RouteTable table = model.model(likeliest, throughNics).table;
    int[] members = throughNics ? gpus : withPeer();
    Packing rings = RingSearch.run(table, members);
    if (rings == null) {
      return Optional.empty();
    }
    Spread spread = spread(table, rings);
    double figure = figure(likeliest);
    double low = low(likeliest, spread);
    double high = high(likeliest, spread);
    boolean onFabric = !job.usesNetwork() && rings.farthest.isWithin(Reach.RELAY);
    boolean varies = false;
    for (Hardware.Guess guess : List.of(Hardware.Guess.SLOWEST, Hardware.Guess.FASTEST)) {
      if (!onFabric || Hardware.of(node, guess).gpu() != table.hardware.gpu()) {
        varies |= figure(guess) != figure;
        low = Math.min(low, low(guess, spread));
        high = Math.max(high, high(guess, spread));
      }
    }
    Bottleneck bottleneck = new Bottleneck(table, members, rings);
    return Optional.of(
        Prediction.builder(rounded(figure), rounded(low), rounded(high), bottleneck.describe())
            .links(bottleneck.links())
            .assumptions(varies ? Guesses.explain(table, gpus, rings) : List.of())
            .build());
  }

  /** The range reaches down to the rings, since NVLS is often unavailable or turned off. */
  private double low(Hardware.Guess guess, Spread spread) {
    return Math.min(
        spread.low * figure(guess),
        job.usesNetwork() ? Double.POSITIVE_INFINITY : Spread.NVLS.low * ofRings(guess));
  }

  private double high(Hardware.Guess guess, Spread spread) {
    return job.usesNetwork()
        ? spread.high * Math.max(figure(guess), ofTree(guess))
        : Math.max(spread.high * ofRings(guess), Spread.NVLS.high * figure(guess));
  }

  private double figure(Hardware.Guess guess) {
    if (!job.usesNetwork()) {
      return ofFabric(guess);
    }
    return job.hostsInBlock() == 1 ? ofNetwork(guess) : Math.min(ofFabric(guess), ofNetwork(guess));
  }

  /** Returns what the NICs of this host, and of any others in its block, can carry. */
  private double ofNetwork(Hardware.Guess guess) {
    return job.hostsInBlock() * (model.model(guess, true).rate(gpus) / 1e3);
  }

  /** Returns what the GPUs of this host, and of any others in its block, reach among themselves. */
  private double ofFabric(Hardware.Guess guess) {
    return ofRings(guess)
        * Math.max(1, nvlsGain(model.model(guess, false), gpus.length * job.hostsInBlock()));
  }

  /** Returns the same without NVLS. */
  private double ofRings(Hardware.Guess guess) {
    return model.model(guess, false).rate(withPeer()) / 1e3;
  }

  /** Gives a lone GPU a neighbour, which stands for its peers on the other hosts of a block. */
  private int[] withPeer() {
    return gpus.length > 1 ? gpus : new int[] {Math.max(0, gpus[0] - 1), Math.max(1, gpus[0])};
  }

  /**
   * Returns how much faster than rings NVLS is. A GPU sends its data (n + 1) / n times, where a
   * ring sends it 2 (n - 1) / n times, but the switch runs below the links' rate.
   */
  private double nvlsGain(RingModel rings, int count) {
    int n = Math.min(count, MAX_GPUS_FOR_GAIN);
    return rings.staysOnSwitch(withPeer())
        ? LinkRates.usableOfNvls(rings.table.oldest(gpus)) * 2 * (n - 1) / (n + 1)
        : 0;
  }

  /**
   * Returns what NCCL's NVLS tree may reach on two hosts, where the data crosses the network just
   * once. It counts only towards the top of the range.
   */
  private double ofTree(Hardware.Guess guess) {
    int n = gpus.length;
    if (job.hosts() != 2
        || !job.usesNetwork()
        || n < MIN_GPUS_FOR_TREE
        || nvlsGain(model.model(guess, false), n) < 1) {
      return 0;
    }
    double inHost = ofFabric(guess) * n / (2 * (n - 1));
    return Math.min(inHost, ofNetwork(guess)) * (2 * n - 1) / n;
  }

  private Spread spread(RouteTable table, Packing rings) {
    if (job.usesNetwork() && job.hostsInBlock() > 1) {
      return Spread.BETWEEN_BLOCKS;
    }
    if (table.acrossHosts && !table.nics.get(0).rdma()) {
      return Spread.SOCKETS;
    }
    if (rings.farthest.isWithin(Reach.RELAY)) {
      return node.gpus().get(gpus[0]).vendor() == Vendor.AMD ? Spread.XGMI : Spread.NVLINK;
    }
    return rings.farthest.isWithin(Reach.NIC_RELAY) ? Spread.DIRECT : Spread.THROUGH_CPU;
  }

  /** Rounds to three digits. */
  private static double rounded(double figure) {
    double scale = Math.pow(10, Math.max(0, 2 - Math.floor(Math.log10(Math.max(figure, 0.001)))));
    return Math.round(figure * scale) / scale;
  }
}
