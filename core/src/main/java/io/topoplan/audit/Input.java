package io.topoplan.audit;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.ObservedRank;
import io.topoplan.audit.internal.facts.PciListing;
import io.topoplan.audit.internal.facts.TestRun;
import java.util.function.Predicate;

/** What a user can add to an audit, so that more rules are checked. */
enum Input {
  NODE(
      "the node: a SOURCE from `topoplan capture`, or `nvidia-smi topo -m`",
      evidence -> !evidence.hardware().withGpus().isEmpty()),
  CAPTURE(
      "all of the node: a SOURCE from `topoplan capture`",
      evidence ->
          evidence.hardware().withGpus().stream()
              .anyMatch(
                  kind ->
                      kind.node().cpus().complete()
                          && kind.node().gpus().get(0).minor().isPresent())),
  LOG(
      "--nccl-log, with the whole output of a job under NCCL_DEBUG=INFO",
      evidence -> evidence.log().showsSetUp() && !evidence.log().channels().isEmpty()),
  RUNNING_JOB(
      "the running job: `topoplan audit` on one of its nodes",
      evidence -> !evidence.ranks(ObservedRank.Origin.PROCESS).isEmpty()),
  SLURM_FILES(
      "--slurm-conf, --gres-conf and --cgroup-conf",
      evidence -> evidence.site().isComplete() && evidence.site().gresConf().isPresent()),
  SCONTROL(
      "--scontrol, with `scontrol show node`", evidence -> !evidence.slurm().nodes().isEmpty()),
  NCCL_TESTS(
      "--nccl-tests, with all_reduce_perf up to messages of 1 GiB or more",
      evidence -> evidence.log().testRuns().stream().anyMatch(TestRun::fillsLinks)),
  LSPCI(
      "--lspci, with `lspci -vvv` run as root",
      evidence -> evidence.pci().filter(PciListing::showsCapabilities).isPresent()),
  BASELINE(
      "--baseline, with a capture of the node when it was healthy",
      evidence -> evidence.baseline().isPresent()),
  FLEET(
      "--fleet, with captures of like nodes",
      evidence -> evidence.hardware().kinds().stream().anyMatch(kind -> !kind.hosts().isEmpty())),
  FABRIC(
      "--switches, with the output of ibnetdiscover",
      evidence -> evidence.networks().fabric().isPresent()),
  TOPOLOGY_CONF(
      "--switches, with topology.conf", evidence -> evidence.networks().configured().isPresent()),
  PLAN("--plan", evidence -> !evidence.plans().isEmpty());

  final String words;

  @SuppressWarnings("ImmutableEnumChecker") // None has state.
  private final Predicate<Evidence> given;

  Input(String words, Predicate<Evidence> given) {
    this.words = words;
    this.given = given;
  }

  boolean isIn(Evidence evidence) {
    return given.test(evidence);
  }
}
