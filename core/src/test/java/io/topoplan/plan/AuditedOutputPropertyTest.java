package io.topoplan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.topoplan.Fixtures;
import io.topoplan.audit.Audit;
import io.topoplan.audit.Finding;
import io.topoplan.audit.Scope;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.CpuSet;
import io.topoplan.model.DeviceMinor;
import io.topoplan.model.Topology;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.SlurmConfig;
import io.topoplan.slurm.SlurmConfigurator;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmVersion;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

/** What topoplan makes, its own audit accepts. */
class AuditedOutputPropertyTest {
  private static List<String> rules(Audit audit, Scope scope) throws InputException {
    return audit.scopes(Set.of(scope)).run().findings().stream().map(Finding::rule).toList();
  }

  @Provide
  Arbitrary<Topology> nodes() {
    Arbitrary<String> machines =
        Arbitraries.of(
            "dgx1-v100",
            "dgx-a100",
            "dgx2",
            "k80-two-boards",
            "pcie-half-nvlink",
            "v100-one-epyc",
            "h100-18-nics");
    Arbitrary<Topology> madeUp = NodeSpec.sound(1, 10).map(NodeSpec::node);
    return Arbitraries.oneOf(
        machines.map(Fixtures::machine), machines.map(Fixtures::matrix), madeUp, madeUp);
  }

  record Planning(Topology node, PlanRequest request) {}

  @Provide
  Arbitrary<Planning> jobs() {
    Arbitrary<PlanRequest.Builder> shapes =
        Arbitraries.oneOf(
            NodeSpec.number(1, 2).map(each -> PlanRequest.builder().gpusPerRank(each)),
            NodeSpec.number(1, 4).map(each -> PlanRequest.builder().ranksPerGpu(each)));
    return nodes()
        .flatMap(
            node ->
                Combinators.combine(
                        shapes,
                        NodeSpec.number(1, 4).injectNull(0.5),
                        Arbitraries.of(Goal.class),
                        Arbitraries.subsetOf(node.gpuIds()).ofMinSize(1),
                        NodeSpec.someOf(node.cpus().online()),
                        NodeSpec.number(1, 6).injectNull(0.5),
                        Arbitraries.of(true, false))
                    .as(
                        (shape, ranks, goal, gpus, cpus, cores, smt) ->
                            new Planning(
                                node,
                                shape
                                    .ranks(ranks)
                                    .goal(goal)
                                    .freeGpus(gpus)
                                    .freeCpus(cpus.orElse(null))
                                    .coresPerRank(cores)
                                    .useSmt(smt)
                                    .build())));
  }

  @Property(tries = 150, seed = "1")
  void aDefaultPlanWithTwoLocalCoresForEachRankPasses(
      @ForAll("nodes") Topology node, @ForAll @IntRange(max = 15) int extraRanks)
      throws InputException {
    Plan plan =
        Planner.of(node).plan(PlanRequest.of(1 + extraRanks % node.gpus().size())).planOrThrow();
    Assume.that(
        plan.compromises().stream()
            .noneMatch(each -> each.rule().contains("cpu") || each.rule().contains("unbound")));

    assertThat(rules(Audit.create().node(node).plan(plan), Scope.JOB)).isEmpty();
  }

  @Property(tries = 400, seed = "2")
  void theAuditOfAnyPlanReportsOnlyItsOwnCompromises(@ForAll("jobs") Planning job)
      throws InputException {
    Topology node = job.node();
    Placement placement = Planner.of(node).plan(job.request());
    Assume.that(placement instanceof Plan);
    Plan plan = placement.planOrThrow();

    assertThat(rules(Audit.create().node(node).plan(plan), Scope.JOB))
        .isSubsetOf(Lists.transform(plan.compromises(), Compromise::rule));
  }

  @Property(tries = 200, seed = "3")
  void generatedSlurmFilesPass(@ForAll("nodes") Topology read, @ForAll Random random)
      throws InputException {
    Assume.that(read.cpus().packages().stream().map(CpuSet::size).distinct().count() <= 1);
    List<Integer> minors = new ArrayList<>(IntStream.range(0, read.gpus().size()).boxed().toList());
    Collections.shuffle(minors, random);
    Topology node =
        read.toBuilder()
            .gpus(
                read.gpus().stream()
                    .map(
                        gpu ->
                            gpu.toBuilder()
                                .model("NVIDIA A100-SXM4-80GB")
                                .minor(new DeviceMinor(minors.get(gpu.id().index())))
                                .build())
                    .toList())
            .build();
    SlurmVersion version =
        SlurmVersion.parse(List.of("22.05", "24.11", "26.05").get(random.nextInt(3)));
    SlurmOptions options =
        SlurmOptions.builder()
            .version(version)
            .memoryBytes(64L << 30)
            .numaAsSocket(
                node.cpus().coresComplete() && random.nextInt(3) == 0
                    ? SlurmOptions.When.ALWAYS
                    : SlurmOptions.When.AUTO)
            .links(SlurmOptions.When.values()[random.nextInt(3)])
            .autoDetect(
                random.nextInt(5) == 0 ? SlurmOptions.AutoDetect.NVML : SlurmOptions.AutoDetect.OFF)
            .shardsPerGpu(random.nextInt(3))
            .build();
    SlurmConfig config = SlurmConfigurator.of(options).add(List.of("a", "b"), node).generate();

    Map<String, String> files = config.files();
    Map<String, ConfigFile> parsed = new HashMap<>();
    for (String name : List.of("gres.conf", "nodes.conf", "cluster.conf", "cgroup.conf")) {
      parsed.put(name, ConfigFile.read(Source.of(name, files.get(name))));
    }
    Audit audit =
        Audit.create()
            .node(node)
            .slurmVersion(version)
            .gresConf(parsed.get("gres.conf"))
            .slurmConf(parsed.get("nodes.conf"))
            .slurmConf(parsed.get("cluster.conf"))
            .cgroupConf(parsed.get("cgroup.conf"));

    // Where AutoDetect was asked for against a warning, the audit agrees with the warning.
    boolean refused =
        version.isAtLeast(24, 11)
            && config.warnings().stream()
                .anyMatch(warning -> warning.contains("AutoDetect can find"));
    if (options.links() == SlurmOptions.When.NEVER) {
      audit.silence("gres-links-missing");
    }
    assertThat(rules(audit, Scope.CONFIG))
        .isSubsetOf(refused ? List.of("gres-cores-not-socket") : List.of());
  }
}
