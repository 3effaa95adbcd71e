package io.topoplan.read;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.launch.Launch;
import io.topoplan.launch.LaunchOptions;
import io.topoplan.launch.Launcher;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.NicId;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Rank;
import io.topoplan.render.TextReports;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OtherToolsTest {
  private static final String LSTOPO =
      """
      Machine (64GB total)
        Package L#0
          NUMANode L#0 (P#0 32GB)
          L3 L#0 (32MB) + L2 L#0 (1024KB) + Core L#0
            PU L#0 (P#0)
            PU L#1 (P#2)
          HostBridge
            PCIBridge
              PCIBridge
                PCIBridge
                  PCI 18:00.0 (3D)
                    GPU(NVML) "nvml0"
                PCIBridge
                  PCI 19:00.0 (InfiniBand)
                    Net "ib0"
                    OpenFabrics "mlx5_0"
            PCI 03:00.0 (VGA)
        Package L#1
          NUMANode L#1 (P#1 32GB)
          L3 L#1 (32MB) + L2 L#1 (1024KB) + Core L#1
            PU L#2 (P#1)
            PU L#3 (P#3)
          HostBridge
            PCIBridge
              PCI 0000:b1:00.0 (3D)
                CoProc(CUDA) "cuda1"
                GPU(NVML) "nvml1"
      """;

  private static final String LSPCI =
      """
      -+-[0000:00]-+-00.0  Intel Corporation Sky Lake-E DMI3 Registers
       |           +-01.0-[01-04]----00.0-[02-04]--+-08.0-[03]--+-00.0  NVIDIA Corporation AD102GL [L40S]
       |           |                               |            \\-00.1  NVIDIA Corporation AD102 High Definition Audio Controller
       |           |                               \\-10.0-[04]--+-00.0  Mellanox Technologies MT28908 Family [ConnectX-6]
       |           |                                            \\-00.1  Mellanox Technologies MT28908 Family [ConnectX-6]
       |           \\-02.0-[05]----00.0  NVIDIA Corporation Device 22a3
       \\-[0000:80]-+-01.0-[81]----00.0  NVIDIA Corporation Device 2330
                   \\-04.0  NVIDIA Corporation GH100 [H100 PCIe]
      """;

  private static List<String> labels(Topology node) {
    return node.paths().stream().map(DevicePath::label).toList();
  }

  @Test
  void lstoposTextGivesCpusDevicesAndPaths() throws Exception {
    Topology node = Fixtures.parse(LSTOPO.indent(4));

    assertThat(node.gpus())
        .map(gpu -> gpu.pci().orElseThrow() + " " + gpu.cpus().orElseThrow())
        .containsExactly("0000:18:00.0 0,2", "0000:b1:00.0 1,3");
    assertThat(node.nics()).map(Nic::label).containsExactly("mlx5_0");
    assertThat(labels(node)).containsExactly("SYS", "PIX", "SYS");
    assertThat(node.cpus().complete()).isTrue();
    assertThat(Fixtures.parse(LSTOPO.replace("      PU L#3 (P#3)", "...")).cpus().complete())
        .isFalse();
    assertThatThrownBy(() -> Fixtures.parse(LSTOPO.replaceAll("(?m)^ +", "")))
        .hasMessageContaining("lost its indentation");
  }

  @Test
  void aTreeThatIsCutSaysSo() throws Exception {
    String firstPackage = LSTOPO.substring(0, LSTOPO.lastIndexOf("  Package"));
    assertThat(Fixtures.parse(firstPackage).diagnostics().toString()).contains("may be missing");
    String withoutMaker =
        """
        Machine (64GB total)
          Package L#0
            NUMANode L#0 (P#0 32GB)
            Core L#0 + PU L#0 (P#0)
            HostBridge
              PCI 18:00.0 (3D)
        """;
    assertThat(Fixtures.parse(withoutMaker).diagnostics().toString())
        .contains("may be missing", "who made the GPUs");
    String headless = " | +-00.3  Lenovo Device 781d\n" + LSPCI;
    assertThat(Fixtures.parse(headless).diagnostics().toString()).contains("may be missing");
    assertThat(Fixtures.parse(LSTOPO).diagnostics().toString()).doesNotContain("may be missing");
    assertThat(Fixtures.parse(LSPCI).diagnostics().toString()).doesNotContain("may be missing");
  }

  @Test
  void aTreeAndAListOfAnotherMachineAreRefused() {
    assertThatThrownBy(() -> Fixtures.parse(LSPCI, "index, pci.bus_id\n0, 00000000:EE:00.0\n"))
        .hasMessageContaining("has its GPUs elsewhere");
    String matrix = "GPU0 GPU1\nGPU0 X SYS\nGPU1 SYS X\n";
    assertThatThrownBy(
            () ->
                Fixtures.parse(
                    matrix,
                    "index, name\n0, NVIDIA A30\n1, NVIDIA A30\n",
                    "index, name, pci.bus_id\n"
                        + "0, NVIDIA H100, 0000:01:00.0\n"
                        + "1, NVIDIA H100, 0000:02:00.0\n"))
        .hasMessageContainingAll("ampere", "hopper");
  }

  @Test
  void lspcisTreeNeedsNoColumns() throws Exception {
    Topology node = Fixtures.parse(LSPCI);

    assertThat(node.gpus())
        .map(gpu -> gpu.pci().orElseThrow() + " " + gpu.generation().orElseThrow())
        .containsExactly("0000:03:00.0 ADA", "0000:80:04.0 HOPPER", "0000:81:00.0 HOPPER");
    assertThat(node.nics())
        .map(nic -> nic.pci().orElseThrow().toString())
        .containsExactly("0000:04:00.0", "0000:04:00.1");
    assertThat(node.path(new GpuId(0), new NicId(1)).label()).isEqualTo("PIX");
    assertThat(Fixtures.parse(LSPCI.replaceAll(" +", " "))).isEqualTo(node);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "GPU0 GPU1 GPU2/GPU0 X MX SYS/GPU1 MX X SYS/GPU2 SYS SYS X; METAX; LINK1 SYS SYS",
        "GPU0 GPU1 GPU2/GPU0 X MT2 HPB/GPU1 MT2 X MPB/GPU2 HPB MPB X; MOORE_THREADS; LINK2 PHB PXB",
        "GPU0 GPU1/GPU0 X PIX/GPU1 PIX X/IX# = Connection traversing a bonded set; ILUVATAR; PIX",
        "| HYGON | Device 0 | Device 1 |/| Device 0 | X | LINK |/| Device 1 | LINK | X |; OTHER;"
            + " LINK1",
      })
  void anotherVendorsMatrixIsPlannedOnAndReadBackButNotLaunchedOn(
      String rows, Vendor vendor, String paths) throws Exception {
    Topology node = Fixtures.parse(rows.replace('/', '\n') + "\n");
    Plan plan = Planner.of(node).plan(PlanRequest.of(2)).planOrThrow();

    assertThat(node.gpus()).allMatch(gpu -> gpu.vendor() == vendor);
    assertThat(String.join(" ", labels(node))).isEqualTo(paths);
    assertThat(plan.ranks()).flatMap(Rank::gpus).containsExactly(new GpuId(0), new GpuId(1));
    assertThat(Fixtures.parse(TextReports.plain().matrix(node)).gpus()).isEqualTo(node.gpus());
    assertThatThrownBy(
            () -> Launch.of(node, plan, LaunchOptions.builder().build()).write(Launcher.WRAPPER))
        .hasMessageContaining("cannot launch");
  }

  @Test
  void wordsNearNvidiasMatrixDoNotMakeItAnothers() throws Exception {
    String matrix = Fixtures.text(Fixtures.matrixFile("dgx1-v100"));

    assertThat(
            Fixtures.parse(
                    "My INTEL box\n"
                        + "Device 0: GeForce MX 150\n"
                        + "GPU 0 is an MX card, unlike the others\n"
                        + matrix)
                .gpus())
        .allMatch(gpu -> gpu.vendor() == Vendor.NVIDIA);
    assertThat(labels(Fixtures.parse("GPU0 GPU1 Remarks\nGPU0 X PIX\nGPU1 PIX X\n")))
        .containsExactly("PIX");
  }

  @ParameterizedTest
  @CsvSource({"Weight, 15, 72", "Hops, 1, 3", "Link Type, XGMI, PCIE"})
  void anyOfRocmSmisTablesIsEnough(String heading, String linked, String apart) throws Exception {
    String table =
        "==== %s between two GPUs ==== (node 7)\n"
            + "GPU0 GPU1 GPU2\n"
            + "GPU0 0 %s %s\n"
            + "GPU1 %2$s 0 %3$s\n"
            + "GPU2 %3$s %3$s 0\n";

    assertThat(labels(Fixtures.parse(table.formatted(heading, linked, apart))))
        .containsExactly("XGMI", "NA", "NA");
  }

  @Test
  void lscpuInAnotherLanguageGivesTheSameOrSaysWhatToRun() throws Exception {
    String form =
        "%s: x86_64\n"
            + "%s: 16\n"
            + "%s: 0-15\n"
            + "%s: GenuineIntel\n"
            + "%s: 6\n"
            + "%s: 85\n"
            + "%s: 2\n"
            + "%s: 4\n"
            + "%s: 2\n"
            + "%s: 4\n"
            + "%s: 2\n"
            + "%s: 0-3,8-11\n"
            + "%s: 4-7,12-15\n";
    String english =
        form.formatted(
            (Object[])
                "Architecture;CPU(s);On-line CPU(s) list;Vendor ID;CPU family;Model;Thread(s) per core;Core(s) per socket;Socket(s);Stepping;NUMA node(s);NUMA node0 CPU(s);NUMA node1 CPU(s)"
                    .split(";"));
    String invented =
        form.formatted(
            (Object[])
                "Bau;Zahl;Liste;Firma;Familie;Modell;F\u00e4den;Kerne;Sockel;Stufe;NUMA-Knoten;CPUs von Knoten0 NUMA;NUMA-Knoten 1 CPUs"
                    .split(";"));

    assertThat(Fixtures.parse(invented).cpus()).isEqualTo(Fixtures.parse(english).cpus());
    assertThat(Fixtures.parse(invented).numaNodes()).isEqualTo(Fixtures.parse(english).numaNodes());
    assertThatThrownBy(
            () -> Fixtures.parse(invented.replace("Kerne: 4\n", "").replace("Stufe: 4\n", "")))
        .hasMessageContaining("LC_ALL=C");
  }

  @Test
  void compressedListsAndAnOfflineNodeAreRead() throws Exception {
    assertThat(
            Fixtures.parse(
                    "available: 1 nodes (0)\nnode 0 cpus: 0-15, 32-47 (32)\nnode 0 size: 1 MB\n")
                .cpus()
                .online())
        .hasToString("0-15,32-47");
    assertThat(
            Fixtures.parse(
                    "CPU(s): 4\n"
                        + "On-line CPU(s) list: 1-3\n"
                        + "Off-line CPU(s) list: 0\n"
                        + "NUMA node(s): 1\n"
                        + "NUMA node1 CPU(s): 1,3\n")
                .numaNodes())
        .hasSize(1);
  }

  @Test
  void hwlocsHiddenNodesAndVirtualFunctionsDoNotMislead() throws Exception {
    String gpu =
        "<object type=\"PCIDev\" pci_busid=\"0000:41:%s\" pci_type=\"0302 [10de:20b5] [10de:1533]"
            + " a1\"/>";
    String xml =
        """
        <topology version="2.0"><object type="Machine" cpuset="0x3" complete_cpuset="0x3">
        <object type="NUMANode" os_index="0" cpuset="0x3"/>
        <object type="PU" os_index="0" cpuset="0x1"/><object type="PU" os_index="1" cpuset="0x2"/>
        <object type="Bridge" bridge_type="0-1" bridge_pci="0000:[40-41]"><object type="Bridge" pci_busid="0000:40:01.1">
        %s</object></object></object></topology>
        """
            .formatted(Stream.of("00.0", "00.4", "01.0").map(gpu::formatted).collect(joining()));

    Topology node =
        Fixtures.parse(xml, "available: 2 nodes (0-1)\nnode 0 cpus: 0\nnode 1 cpus: 1\n");

    assertThat(node.gpus()).hasSize(1);
    assertThat(node.numaNodes())
        .map(numa -> numa.cpus().orElseThrow().toString())
        .containsExactly("0", "1");
  }

  @Test
  void aReportAloneGivesItsGpus() throws Exception {
    assertThat(
            Fixtures.parse(
                    "GPU models and configuration: GPU 0: Tesla T4\nNvidia driver version: 535\n")
                .gpus())
        .map(gpu -> gpu.model().orElseThrow())
        .containsExactly("Tesla T4");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "| NVIDIA-SMI 550.54.15 Driver Version: 550.54.15 |; nvidia-smi's status table; nvidia-smi"
            + " topo -m",
        "==== Concise Info ====; status table of AMD's tools; amd-smi topology",
        "gpu01:7:7 [0] NCCL INFO Bootstrap; an NCCL log; audit --nccl-log",
        "NodeName=gpu01 Name=gpu File=/dev/nvidia0; gres.conf; --gres-conf",
        "PartitionName=gpu Nodes=ALL; slurm.conf; --slurm-conf",
        "SwitchName=s0 Nodes=a; a network; --switches",
        "JobId=7 JobName=x; scontrol; --scontrol",
        "bash: nvidia-smi: command not found; shell's error; driver",
        "18:00.0 3D controller: NVIDIA Corporation; lspci's list; lspci -tv",
        "Unable to determine the device handle for GPU0: Unknown Error; driver; topoplan show",
        "NVRM: Xid (PCI:0000:3b:00): 79; driver; topoplan show",
        "#SBATCH --gres=gpu:4; job script; nvidia-smi topo -m",
        "Dear support,; nothing that topoplan knows; nvidia-smi topo -m",
      })
  void aRefusalSaysWhatTheTextIsAndWhatToGive(String line, String what, String command) {
    assertThatThrownBy(() -> Fixtures.parse(line + "\n")).hasMessageContainingAll(what, command);
  }
}
