package io.topoplan.cli.share;

import com.google.common.collect.ImmutableSet;
import com.google.common.collect.Lists;
import io.topoplan.cli.io.Terminal;
import io.topoplan.host.internal.capture.Machine;
import io.topoplan.host.internal.share.Claim;
import io.topoplan.host.internal.share.ClaimFolder;
import io.topoplan.host.internal.share.ClaimFolder.Posted;
import io.topoplan.host.internal.share.ProcessId;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.internal.Plurals;
import io.topoplan.launch.internal.RunningRank;
import io.topoplan.launch.internal.shell.Sh;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Gpu;
import io.topoplan.model.GpuId;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.GpuModels;
import io.topoplan.plan.Placement;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Refusal;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Plans a running rank on what others have left, and claims that.
 *
 * <p>There is no lock, which another user could keep. A process posts its claim and then reads the
 * others again, so of two that want one GPU at least one sees the other. It steps back, and plans
 * anew.
 */
public final class Claimant {
  private static final long POLL_MILLIS = 200;
  private static final int MAX_BACK_OFF_MILLIS = 100;

  /** Reading the driver is slow, so a waiting process does it only every so many polls. */
  private static final int POLLS_PER_READING = 10;

  /** Only planted claims could get in the way so often. */
  private static final int MAX_TRIES = 200;

  private final Topology node;
  private final Optional<Machine> live;
  private final RunningRank rank;
  private final PlanRequest request;
  private final Terminal terminal;
  private final ClaimFolder folder;
  private final ProcessId process;
  private final ProcessId job;
  private final String user = System.getProperty("user.name");
  private Occupancy occupancy;
  private Optional<Claim> placeInLine = Optional.empty();

  /** Takes the process that will become the command, and its {@linkplain Claim#job job}. */
  public Claimant(
      Topology node,
      Optional<Machine> live,
      RunningRank rank,
      PlanRequest request,
      ProcessId process,
      ProcessId job,
      Terminal terminal) {
    this.node = node;
    this.live = live;
    this.rank = rank;
    this.request = request;
    this.terminal = terminal;
    this.folder = new ClaimFolder(terminal.environment());
    this.process = process;
    this.job = job;
    this.occupancy = Occupancy.of(node, live);
  }

  /** Returns what the rank would get now, and claims nothing. */
  public Placement look() {
    return explained(decide(read()));
  }

  /** Returns a plan that is claimed, or a refusal that says who is in the way. */
  public Placement take(boolean waits) throws InputException, InterruptedException {
    try {
      Placement placement = tryToTake();
      if (placement instanceof Refusal && waits) {
        placement = await();
      }
      if (placement instanceof Refusal) {
        folder.withdraw();
      }
      return explained(placement);
    } catch (IOException e) {
      throw new InputException(
          folder.path().toString(),
          "no claim can be posted there ("
              + e.getMessage()
              + "); TOPOPLAN_CLAIMS names another folder");
    }
  }

  /**
   * Returns shell lines with which the command keeps the claim, and tells a {@code run} inside it.
   */
  public String keepingLines() {
    String outer = terminal.environment().getOrDefault(ClaimFolder.ENCLOSING, "");
    return Sh.exports(
            Map.of(
                ClaimFolder.ENCLOSING,
                outer.isEmpty() ? job.toString() : String.join(",", outer, job.toString())),
            Map.of())
        + folder.lockingLines();
  }

  private Placement explained(Placement placement) {
    return placement instanceof Refusal refusal && !rank.isPlacedBySlurm()
        ? occupancy.explain(refusal, rank.grantedGpus())
        : placement;
  }

  /**
   * Returns the claims that count: those that hold something, and those that are ahead in the line.
   */
  private List<Posted> read() {
    return Occupancy.ofOthers(folder.read(), terminal.environment()).stream()
        .filter(each -> !each.claim().isWaiting() || each.claim().job().compareTo(job) < 0)
        .toList();
  }

  /** A second process with this one's local rank is another command that the same task started. */
  private boolean isOfThisJob(Posted posted) {
    return posted.claim().job().equals(job)
        && (posted.user().equals(user) || user.equals("?"))
        && rank.localRankVariable()
            .filter(name -> posted.claim().process().has(name, String.valueOf(rank.localRank())))
            .isEmpty();
  }

  private Placement tryToTake() throws IOException, InterruptedException {
    if (rank.isPlacedBySlurm()) {
      return rank.plan(request);
    }
    List<Posted> seen = read();
    for (int tries = 0; ; tries++) {
      Placement placement = decide(seen);
      if (placement instanceof Plan plan) {
        Claim claim = claimOf(plan);
        String owner = folder.post(claim);
        List<Posted> before = seen;
        if (tries >= MAX_TRIES
            || read().stream().noneMatch(other -> conflicts(claim, other, before))) {
          folder.tidy(owner);
          return plan;
        }
        stepBack();
      }
      Thread.sleep(
          ThreadLocalRandom.current().nextInt(MAX_BACK_OFF_MILLIS / 2, MAX_BACK_OFF_MILLIS));
      List<Posted> now = read();
      // A claim may be one that is about to step back, so a refusal stands only if nothing has
      // moved.
      if (placement instanceof Refusal
          && (tries >= MAX_TRIES || holdings(now).equals(holdings(seen)))) {
        return placement;
      }
      seen = now;
    }
  }

  private static List<Claim> holdings(List<Posted> claims) {
    return Lists.transform(claims, Posted::claim);
  }

  private void stepBack() throws IOException {
    if (placeInLine.isPresent()) {
      folder.post(placeInLine.get());
    } else {
      folder.withdraw();
    }
  }

  /**
   * What was shared knowingly is no conflict: cores when there are too few, and GPUs that the user
   * called free.
   */
  private boolean conflicts(Claim own, Posted other, List<Posted> plannedAround) {
    Claim claim = other.claim();
    if (claim.isWaiting()) {
      return false;
    }
    if (isOfThisJob(other)) {
      return !claim.devices().equals(own.devices()) || !claim.cpus().equals(own.cpus());
    }
    boolean isNew = !holdings(plannedAround).contains(claim);
    return (claim.sharesDeviceWith(own) && (isNew || request.freeGpus().isEmpty()))
        || (isNew && claim.cpus().intersects(own.cpus()));
  }

  private Placement decide(List<Posted> claims) {
    if (rank.isPlacedBySlurm()) {
      return rank.plan(request);
    }
    occupancy = occupancy.with(claims.stream().filter(each -> !isOfThisJob(each)).toList());
    Optional<Posted> ofThisJob = claims.stream().filter(this::isOfThisJob).findFirst();
    if (ofThisJob.isPresent()) {
      return planWithin(ofThisJob.get().claim());
    }
    boolean overrides = request.freeGpus().isPresent();
    Placement placement = planAround(overrides ? occupancy.withoutRunningJobs() : occupancy);
    if (placement instanceof Refusal && overrides) {
      placement = rank.plan(request);
    }
    // The job's other ranks will know only the claim, and all must reach one plan.
    return placement instanceof Plan plan && plan.ranks().size() > 1
        ? planWithin(claimOf(plan))
        : placement;
  }

  private Placement planWithin(Claim claim) {
    PlanRequest.Builder within = request.toBuilder();
    if (claim.devices().stream().noneMatch(device -> device.startsWith("MIG-"))) {
      within.freeGpus(
          node.gpus().stream().filter(gpu -> claim.has(Claim.nameOf(gpu))).map(Gpu::id).toList());
    }
    return rank.plan(
        claim.cpus().isEmpty() ? within.build() : within.freeCpus(claim.cpus()).build(),
        uuid -> claim.has(Claim.nameOf(uuid)));
  }

  private Placement planAround(Occupancy taken) {
    Predicate<String> isFreeInstance = uuid -> !taken.isClaimed(Claim.nameOf(uuid));
    PlanRequest left =
        request.toBuilder()
            .freeGpus(
                request.freeGpus().orElse(node.gpuIds()).stream()
                    .filter(gpu -> !taken.isTaken(gpu))
                    .toList())
            .build();
    Optional<GpuId> required = request.requiredGpus().stream().filter(taken::isTaken).findFirst();
    if (required.isPresent()) {
      return Refusal.of(
          Refusal.Cause.TOO_FEW_GPUS,
          request.requiredGpus().size(),
          0,
          required.get() + " is taken");
    }
    if (taken.takenCpus().isEmpty()) {
      return rank.plan(left, isFreeInstance);
    }
    Placement placement =
        rank.plan(
            left.toBuilder()
                .freeCpus(request.freeCpus().orElse(node.cpus().online()).minus(taken.takenCpus()))
                .build(),
            isFreeInstance);
    // A free GPU is not left idle for want of a core, unless the job asked for so many.
    return placement instanceof Refusal && request.coresPerRank().isEmpty()
        ? rank.plan(left, isFreeInstance)
        : placement;
  }

  private Claim claimOf(Plan plan) {
    Stream<String> devices =
        plan.ranks().stream()
            .flatMap(
                each ->
                    each.migUuid()
                        .map(uuid -> Stream.of(Claim.nameOf(uuid)))
                        .orElseGet(() -> each.gpus().stream().map(node::gpu).map(Claim::nameOf)));
    return new Claim(
        false,
        process,
        job,
        ImmutableSet.copyOf(devices.iterator()),
        CpuSet.unionOf(plan.ranks().stream().flatMap(each -> each.cpus().stream()).toList()));
  }

  /** Returns a claim that waits for every device that could serve a job like this one. */
  private Claim requestFor(Plan atBest) {
    List<GpuId> wanted =
        rank.grantedGpus().stream()
            .filter(
                gpu ->
                    request.gpusPerRank() > 0
                        && request
                            .gpuModel()
                            .map(model -> GpuModels.isCalled(node.gpu(gpu), model))
                            .orElse(true))
            .toList();
    boolean wantsInstances = atBest.ranks().get(0).migUuid().isPresent();
    Stream<String> names =
        wanted.stream()
            .map(node::gpu)
            .flatMap(
                gpu ->
                    wantsInstances
                        ? gpu.migInstances().orElse(List.of()).stream()
                            .filter(
                                each ->
                                    each.profile()
                                        .equals(request.migProfile().orElse(each.profile())))
                            .flatMap(each -> each.uuid().stream())
                            .map(Claim::nameOf)
                        : Stream.of(Claim.nameOf(gpu)));
    return new Claim(true, process, job, ImmutableSet.copyOf(names.iterator()), CpuSet.empty());
  }

  private Placement await() throws IOException, InputException, InterruptedException {
    // What a saved source shows never changes.
    Placement atBest =
        planAround(
            live.isPresent()
                ? occupancy.withoutRunningJobs().with(List.of())
                : occupancy.with(List.of()));
    if (atBest instanceof Refusal) {
      return atBest;
    }
    placeInLine = Optional.of(requestFor(atBest.planOrThrow()));
    List<Object> told = List.of();
    for (int poll = 1; ProcessId.of(process.pid()).equals(Optional.of(process)); poll++) {
      folder.post(placeInLine.get());
      List<Posted> claims = read();
      if (live.isPresent() && poll % POLLS_PER_READING == 0) {
        occupancy = Occupancy.of(live.get().capture().topology(), live);
      }
      occupancy = occupancy.with(claims);
      List<Object> state = List.of(occupancy.takenGpus(), holdings(claims));
      if (!state.equals(told)) {
        Placement placement = tryToTake();
        if (placement instanceof Plan) {
          return placement;
        }
        if (rank.localRank() == 0) {
          long ahead =
              claims.stream()
                  .filter(each -> each.claim().isWaiting())
                  .map(each -> each.claim().job())
                  .distinct()
                  .count();
          terminal.tell(
              "waiting"
                  + (ahead == 0 ? "" : " behind " + Plurals.count(ahead, "other job"))
                  + ": "
                  + ((Refusal) explained(placement)).message());
        }
        told = state;
      }
      Thread.sleep(POLL_MILLIS);
    }
    folder.withdraw();
    throw new UsageException("the command was stopped while it waited");
  }
}
