package io.topoplan.fuzz;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.Ascii;
import io.topoplan.Fixtures;
import io.topoplan.audit.Audit;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.UsageException;
import io.topoplan.json.PlanJson;
import io.topoplan.launch.internal.env.DonauAllocation;
import io.topoplan.model.Cluster;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Network;
import io.topoplan.model.PciAddress;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Traffic;
import io.topoplan.read.NetworkReader;
import io.topoplan.read.TopologyReader;
import io.topoplan.read.TrafficCsv;
import io.topoplan.render.Pictures;
import io.topoplan.render.TextReports;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SlurmConfigurator;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SlurmVersion;
import io.topoplan.slurm.SocketLayout;
import io.topoplan.slurm.TopologyConf;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.function.Consumer;

/** Each parser, with what is done with its result. Only our input error may come out of one. */
enum Target {
  TOPOLOGY_TEXT(
      "*.{txt,csv}", "samples", "matrix", "rocm-smi", "npu-smi", "nvlink-status", "p2p", "h100-vm"),
  TOPOLOGY_XML("*.xml", "hwloc", "nccl-xml", "h100-vm"),
  TOPOLOGY_JSON("{topology*,capture*,*[!t]}.json", "samples/amd-smi"),
  ARCHIVE("{capture,qemu,sysfs}*.tar.gz"),
  PLAN("plan*.json"),
  OBSERVATIONS("observations*.json"),
  NCCL_LOG("*.log", "nccl-log", "h100-vm"),
  SCONTROL("{jobs,node}-2*.txt", "slurm"),
  SLURM_CONF("*.conf", "gres", "slurm"),
  TOPOLOGY_CONF("{rails,three-level}-*.{conf,yaml}", "fabric"),
  FABRIC("{small,single}.ib*.txt", "fabric"),
  TRAFFIC("none"),
  LSPCI("none"),
  WORDS("none");

  private static final Topology NODE = Fixtures.machine("dgx1-v100");
  private static final Planner PLANNER = Planner.of(NODE);

  /** Which files of testdata, and of these folders of the corpus, the fuzzer starts from. */
  final String seeds;

  final List<String> folders;

  Target(String seeds, String... folders) {
    this.seeds = seeds;
    this.folders = List.of(folders);
  }

  String id() {
    return Ascii.toLowerCase(name()).replace('_', '-');
  }

  void run(byte[] bytes) {
    try {
      parse(Source.read("input", new ByteArrayInputStream(bytes)));
    } catch (InputException expected) {
      checkState(expected.getMessage().indexOf('\n') < 0, "the message has several lines");
    }
  }

  private void parse(Source source) throws InputException {
    Audit audit = Audit.create().node(NODE);
    switch (this) {
      case TOPOLOGY_TEXT, TOPOLOGY_XML, TOPOLOGY_JSON, ARCHIVE -> {
        Topology node = TopologyReader.read(List.of(source));
        TextReports.plain().summary(node);
        Planner.of(node).withStepBudget(1_000).plan(PlanRequest.of(2));
        audit.node(node);
      }
      case PLAN -> audit.plan(PlanJson.read(source));
      case OBSERVATIONS ->
          audit
              .node(Fixtures.read(Fixtures.TESTDATA.resolve("frozen/topology-1-sysfs.json")))
              .observations(source);
      case NCCL_LOG -> audit.ncclLog("input", source.open());
      case SCONTROL -> audit.scontrol(source);
      case SLURM_CONF -> {
        ConfigFile file = ConfigFile.read(source);
        audit
            .slurmConf(file)
            .gresConf(file)
            .cgroupConf(file)
            .scontrol(Source.of("jobs", "JobId=1 Nodes=node-a CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:0)"));
        Audit.create()
            .slurmConf(file)
            .gresConf(file)
            .scontrol(Source.of("jobs", "JobId=1 Nodes=gpu01 CPU_IDs=0 Mem=0 GRES=gpu:2(IDX:0-1)"))
            .run();
      }
      case TOPOLOGY_CONF, FABRIC -> network(NetworkReader.read("input", source.open()), audit);
      case TRAFFIC ->
          PLANNER.plan(PlanRequest.builder().traffic(TrafficCsv.read(source, 8)).build());
      case LSPCI -> audit.lspci(source);
      case WORDS -> words(source);
    }
    audit.run().toJson();
  }

  private static void network(Network network, Audit audit) throws InputException {
    audit.network("input", network);
    Pictures.html(network, HostList::collapse);
    if (!network.hosts().isEmpty()) {
      ClusterPlanner.of(Cluster.builder().addAll(network.hosts(), NODE).network(network).build())
          .plan(PlanRequest.builder().ranks(40).traffic(Traffic.pattern("all-to-all")).build());
    }
    String conf =
        SlurmConfigurator.of(SlurmOptions.builder().build())
            .network(network, List.of())
            .generate()
            .files()
            .get("topology.conf");
    try {
      TopologyConf.read(Source.of("written", conf));
    } catch (InputException e) {
      throw new IllegalStateException(conf, e);
    }
  }

  /** Option values are no files, so their parsers throw what a caller's mistake does. */
  private static void words(Source source) throws InputException {
    String text = source.text();
    List<Consumer<String>> parsers =
        List.of(
            CpuSet::parse,
            list -> HostList.collapse(HostList.expand(list)),
            PciAddress::parse,
            SlurmVersion::parse,
            SocketLayout::parse,
            spec -> PLANNER.plan(PlanRequest.builder().traffic(Traffic.pattern(spec)).build()));
    for (Consumer<String> parser : parsers) {
      try {
        parser.accept(text);
      } catch (UsageException refused) {
        checkState(refused.getMessage() != null, refused);
      }
    }
    DonauAllocation.read(source);
  }
}
