package io.topoplan.plan.internal.bandwidth;

import com.google.common.primitives.Ints;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Connectivity;
import io.topoplan.plan.Prediction;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Predicts the all-reduce bus bandwidth of the GPUs of one kind of node. It works out nothing until
 * it is asked. GPUs are ascending positions in index order. Thread-safe.
 */
public final class BandwidthModel {
  /** The search for rings recurses once for each hop, so it needs a limit. */
  private static final int MAX_GPUS = 128;

  private static final int MAX_REMEMBERED = 512;

  private final Topology node;

  /** Each GPU's vendor, or null if NCCL and RCCL are not known to drive it. */
  private final @Nullable Vendor[] vendors;

  private final boolean knowsLinks;
  private final boolean hasNics;
  private final boolean hasSwitch;
  private final Map<List<Object>, Optional<Prediction>> predictions = new ConcurrentHashMap<>();
  private final Map<Hardware.Guess, RingModel> inHost = new ConcurrentHashMap<>();
  private final Map<Hardware.Guess, RingModel> acrossHosts = new ConcurrentHashMap<>();

  public BandwidthModel(Topology node) {
    this.node = node;
    this.hasSwitch = node.gpus().size() > 1 && Hardware.hasSwitch(node);
    this.hasNics = !node.jobNics().isEmpty();
    this.vendors = new Vendor[node.gpus().size()];
    this.knowsLinks = Connectivity.showsLinks(node) || isMeasured(node);
    boolean known = vendors.length <= MAX_GPUS && knowsLinks;
    for (int gpu = 0; known && gpu < vendors.length; gpu++) {
      Vendor vendor = node.gpus().get(gpu).vendor();
      vendors[gpu] = vendor == Vendor.NVIDIA || vendor == Vendor.AMD ? vendor : null;
    }
  }

  private static boolean isMeasured(Topology node) {
    return node.paths().stream()
        .allMatch(path -> path.bandwidthMeasured() || !(path.b() instanceof GpuId));
  }

  /**
   * Returns whether the sources show the links of these GPUs, and one library can drive them all.
   */
  private boolean covers(int[] gpus) {
    for (int gpu : gpus) {
      if (vendors[gpu] == null || vendors[gpu] != vendors[gpus[0]]) {
        return false;
      }
    }
    return true;
  }

  /** Returns whether a job's hosts, if a network has them in one block, share an NVLink fabric. */
  public boolean canJoinBlock() {
    return hasSwitch;
  }

  /**
   * Returns the model by which to choose so many of some GPUs, or null if bandwidth cannot tell the
   * sets apart. Where no NIC is known, the links inside the host decide.
   */
  public @Nullable RingModel forChoosing(int count, int[] among, boolean acrossHosts) {
    boolean throughNics = acrossHosts && hasNics;
    return covers(among) && (count > 1 || throughNics)
        ? model(Hardware.Guess.LIKELIEST, throughNics)
        : null;
  }

  /** Returns what these GPUs would reach as one host's part of a job, if that can be predicted. */
  public Optional<Prediction> predict(int[] gpus, JobExtent job) {
    if (!canPredict(gpus, job)) {
      return Optional.empty();
    }
    if (predictions.size() >= MAX_REMEMBERED) {
      predictions.clear();
    }
    return predictions.computeIfAbsent(
        List.of(Ints.asList(gpus.clone()), job.hosts(), job.hostsInBlock()),
        unused -> new Predictor(this, node, gpus, job).predict());
  }

  /** Returns the likeliest figure of that prediction, which takes less time than its range. */
  public OptionalDouble figure(int[] gpus, JobExtent job) {
    return canPredict(gpus, job)
        ? OptionalDouble.of(new Predictor(this, node, gpus, job).likeliest())
        : OptionalDouble.empty();
  }

  /** Returns whether a source shows, or measures, what joins the GPUs. */
  public boolean knowsLinks() {
    return knowsLinks;
  }

  /** Returns what keeps a job of several GPUs from being predicted, if anything does. */
  public Optional<String> obstacle(int[] gpus, JobExtent job) {
    if (canPredict(gpus, job) || gpus.length * job.hosts() == 1) {
      return Optional.empty();
    }
    if (covers(gpus)) {
      return Optional.of("the job spans hosts, and no source shows a NIC that is up");
    }
    return Optional.of(
        knowsLinks
            ? "the model is for NVIDIA's or AMD's GPUs alone, up to " + MAX_GPUS + " in a node"
            : "no source shows whether the GPUs are linked");
  }

  private boolean canPredict(int[] gpus, JobExtent job) {
    return covers(gpus) && (job.usesNetwork() ? hasNics : gpus.length * job.hosts() > 1);
  }

  RingModel model(Hardware.Guess guess, boolean throughNics) {
    return (throughNics ? acrossHosts : inHost)
        .computeIfAbsent(
            guess,
            unused -> new RingModel(new RouteTable(node, Hardware.of(node, guess), throughNics)));
  }
}
