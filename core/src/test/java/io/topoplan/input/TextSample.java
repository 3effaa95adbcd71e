package io.topoplan.input;

import io.topoplan.Fixtures;
import io.topoplan.audit.Audit;
import io.topoplan.audit.internal.source.lspci.LspciReader;
import io.topoplan.input.internal.Text;
import io.topoplan.json.PlanJson;
import io.topoplan.launch.internal.env.DonauAllocation;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.RangeList;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.read.TopologyReader;
import io.topoplan.read.TrafficCsv;
import io.topoplan.slurm.ConfigFile;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.TopologyConf;
import io.topoplan.slurm.internal.parse.Scontrol;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A small output of each tool whose text is read, and what its reader makes of it. */
enum TextSample {
  MATRIX(Fixtures.text(Fixtures.matrixFile("dgx1-v100")), TextSample::node),
  P2P("GPU0 GPU1 GPU2\nGPU0 X OK CNS\nGPU1 OK X CNS\nGPU2 CNS CNS X\n", TextSample::node),
  LSCPU_P(Fixtures.text(Fixtures.lscpuFile("k80-two-boards")), TextSample::node),
  LSCPU_E(
      """
      CPU NODE SOCKET CORE L1d:L1i:L2:L3 ONLINE
        0    0      0    0 0:0:0:0          yes
        1    1      1    1 1:1:1:1          yes
        2    0      0    0 0:0:0:0          yes
        3    1      1    1 1:1:1:1          yes
      """,
      TextSample::node),
  LSCPU(
      """
      Architecture:        x86_64
      CPU(s):              16
      On-line CPU(s) list: 0-15
      Thread(s) per core:  2
      Core(s) per socket:  4
      Socket(s):           2
      NUMA node(s):        2
      NUMA node0 CPU(s):   0,2,4,6,
                           8,10,12,14
      NUMA node1 CPU(s):   1,3,5,7,
                           9,11,13,15
      """,
      TextSample::node),
  NUMACTL(
      """
      available: 2 nodes (0-1)
      node 0 cpus: 0 1 2 3
      8 9 10 11
      node 0 size: 1024 MB
      node 0 free: 1000 MB
      node 1 cpus: 4 5 6 7
      12 13 14 15
      node 1 size: 2048 MB
      node 1 free: 2000 MB
      node distances:
      node   0   1
        0:  10  21
        1:  21  10
      """,
      TextSample::node),
  SLURMD(
      """
      NodeName=n1 CPUs=8 Boards=1 SocketsPerBoard=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=900
      UpTime=0-01:00:00
      """,
      TextSample::node),
  QUERY(
      """
      index, name, pci.bus_id, memory.total [MiB]
      0, Tesla T4, 00000000:18:00.0, 15360 MiB
      1, Tesla T4, 00000000:2A:00.0, 15360 MiB
      2, Tesla T4, 00000000:9A:00.0, 15360 MiB
      """,
      TextSample::node),
  QUERY_WITHOUT_HEADER(
      "0, 00000000:18:00.0\n1, 00000000:2A:00.0\n2, 00000000:9A:00.0\n", TextSample::node),
  INFORMATION(
      """
      Model: \t Tesla T4
      Bus Location: \t 0000:18:00.0
      Device Minor: \t 1
      Model: \t Tesla T4
      Bus Location: \t 0000:2a:00.0
      Device Minor: \t 0
      """,
      TextSample::node),
  NVLINK(
      """
      GPU 0: Tesla V100 (UUID: GPU-00000000-0000-4000-8000-000000000001)
      \t Link 0: 25.781 GB/s
      \t Link 1: 25.781 GB/s
      GPU 1: Tesla V100 (UUID: GPU-00000000-0000-4000-8000-000000000002)
      \t Link 0: 25.781 GB/s
      \t Link 1: <inactive>
      """,
      TextSample::node),
  MIG_LIST(
      """
      GPU 0: NVIDIA A30 (UUID: GPU-00000000-0000-4000-8000-000000000001)
        MIG 2g.12gb     Device  0: (UUID: MIG-00000000-0000-4000-8000-000000000002)
        MIG 1g.6gb      Device  1: (UUID: MIG-00000000-0000-4000-8000-000000000003)
      GPU 1: NVIDIA A30 (UUID: GPU-00000000-0000-4000-8000-000000000004)
      """,
      TextSample::node),
  MIG_TABLE(
      """
      |   0  MIG 2g.12gb          5        1          0:2     |
      +-------------------------------------------------------+
      |   1  MIG 1g.6gb          14        5          2:1     |
      """,
      TextSample::node),
  ROCM_SMI(
      """
      ====== Link Type between two GPUs ======
             GPU0   GPU1   GPU2
      GPU0   0      XGMI   PCIE
      GPU1   XGMI   0      PCIE
      GPU2   PCIE   PCIE   0
      ====== Numa Nodes ======
      GPU[0]   : (Topology) Numa Node: 0
      GPU[1]   : (Topology) Numa Node: 0
      GPU[2]   : (Topology) Numa Node: 1
      """,
      TextSample::node),
  ROCM_BANDWIDTH(
"""
====== Bandwidth ======
       GPU0          GPU1          GPU2
GPU0   N/A           50000-200000  0-0
GPU1   50000-200000  N/A           50000-50000
GPU2   0-0           50000-50000   N/A
Format: min-max; Units: mps
""",
      TextSample::node),
  NVBANDWIDTH(
"""
Device 0: NVIDIA L40S (00000000:18:00)
Device 1: NVIDIA L40S (00000000:2a:00)
Running device_to_device_memcpy_read_ce.
memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)
         0       1
0      N/A   21.50
1    21.40     N/A
SUM device_to_device_memcpy_read_ce 42.90
""",
      TextSample::node),
  NCCL_XML(Fixtures.text(Fixtures.TESTDATA.resolve("h100-vm/nccl-topo.xml")), TextSample::node),
  PLAN_JSON(Fixtures.text(Fixtures.TESTDATA.resolve("frozen/plan-1.json")), PlanJson::read),
  TRAFFIC(
      "from,to,bytes\n0,5,1500\n1,4,900\n2,7,1500\n",
      source ->
          Planner.of(Fixtures.machine("dgx1-v100"))
              .plan(PlanRequest.builder().traffic(TrafficCsv.read(source)).build())),
  TOPOLOGY_CONF(
      "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=top Switches=a,b\n",
      TopologyConf::read),
  GRES_CONF(
      "Name=gpu File=/dev/nvidia[0-3] Cores=0-19\nName=gpu File=/dev/nvidia[4-7] Cores=20-39\n",
      source -> ConfigFile.read(source).lines().stream().map(ConfigLine::text).toList()),
  DONAU("n1 16 2 c1 c2\nn2 8 1 c3\nn3 8 1 c4\n", DonauAllocation::read),
  LSPCI(
      """
      17:00.0 PCI bridge: Broadcom PEX88096
      \tBus: primary=16, secondary=18, subordinate=18
      \tCapabilities: [68] Express (v2) Downstream Port
      \tCapabilities: [f24 v1] Access Control Services
      \t\tACSCtl: SrcValid+ ReqRedir+
      18:00.0 3D controller: NVIDIA Corporation GA100
      """,
      source ->
          LspciReader.read(Text.of(source)).devices().stream()
              .map(
                  each ->
                      List.of(
                          each.address(),
                          each.gpu(),
                          each.switchPort(),
                          each.acsRedirect().isEmpty()))
              .toList()),
  SCONTROL(
      """
      JobId=1 JobName=a
         UserId=u(1) GroupId=g(1)
         JobState=RUNNING Reason=None
         JOB_GRES=gpu:2
           Nodes=n1 CPU_IDs=0-3 Mem=0 GRES=gpu:2(IDX:0-1)
         Command=/bin/a
         TresPerTask=gres/gpu:1

      JobId=2 JobName=b
         UserId=u(1) GroupId=g(1)
         JobState=RUNNING Reason=None
         JOB_GRES=gpu:1
           Nodes=n1 CPU_IDs=4-7 Mem=0 GRES=gpu:1(IDX:5)
         Command=/bin/b
      """,
      TextSample::jobs),
  NCCL_LOG(
      Fixtures.text(Fixtures.TESTDATA.resolve("examples/slow-job.log")),
      source ->
          Audit.create()
              .node(Fixtures.machine("dgx1-v100"))
              .ncclLog("log", source.open())
              .run()
              .findings()
              .stream()
              .map(finding -> finding.rule() + finding.subject())
              .toList());

  interface Reader {
    Object read(Source source) throws InputException;
  }

  final String text;
  final Reader reader;

  TextSample(String text, Reader reader) {
    this.text = text;
    this.reader = reader;
  }

  Object read(String changed) throws InputException {
    return reader.read(Source.of("input", changed));
  }

  /** Returns whether this is a language in which a foreign line is an error, as it is to Slurm. */
  boolean isStrict() {
    return Set.of(NCCL_XML, PLAN_JSON, TRAFFIC, TOPOLOGY_CONF, GRES_CONF).contains(this);
  }

  private static Topology node(Source source) throws InputException {
    return TopologyReader.read(List.of(source)).toBuilder().diagnostics(List.of()).build();
  }

  static List<String> jobs(Source source) throws InputException {
    Scontrol scontrol = new Scontrol();
    scontrol.read(source.name(), source.open());
    return Stream.concat(
            Stream.of(scontrol.jobs + " jobs, " + scontrol.nodes.size() + " nodes"),
            scontrol.allocations.stream()
                .map(
                    each ->
                        each.job()
                            + " "
                            + each.hosts()
                            + " "
                            + RangeList.of(each.gpus().stream().mapToInt(Integer::intValue))
                            + " "
                            + each.gpuPerTask().orElse("")))
        .toList();
  }
}
