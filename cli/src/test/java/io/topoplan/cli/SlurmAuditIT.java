package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Spoils valid files in one way each. Real Slurm must refuse them, or withhold GPUs, exactly when
 * the audit has an error. With the printed fix, it must take them, and the audit must be clean.
 */
@Tag("slurm")
@ParameterizedClass
@MethodSource("io.topoplan.cli.SlurmRig#releases")
class SlurmAuditIT {
  private static final String SLURM_CONF =
      """
      ClusterName=c
      GresTypes=gpu
      SelectType=select/cons_tres
      TaskPlugin=task/cgroup
      JobSubmitPlugins=lua
      NodeName=n1 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=1000 Gres=gpu:a100:4
      PartitionName=p Nodes=n1 Default=YES
      """;
  private static final String GRES_CONF =
      """
      NodeName=n1 Name=gpu Type=a100 File=/dev/nvidia0 Cores=0-7 Links=-1,4,0,0
      NodeName=n1 Name=gpu Type=a100 File=/dev/nvidia1 Cores=0-7 Links=4,-1,0,0
      NodeName=n1 Name=gpu Type=a100 File=/dev/nvidia2 Cores=8-15 Links=0,0,-1,4
      NodeName=n1 Name=gpu Type=a100 File=/dev/nvidia3 Cores=8-15 Links=0,0,4,-1
      """;

  /** Slurm takes these without complaint, and then places jobs badly. */
  private static final Set<String> UNNOTICED = Set.of("gres-cores-wrong-socket");

  static final List<String> MUTATIONS =
      """
      ClusterName=c|ClusterName=d
      NodeName=n1 Name=gpu (.*nvidia0)|Name=gpu NodeName=n1 $1
      NodeName=n1 Name=gpu Type=a100 (.*nvidia0)|Type=a100 Name=gpu $1
      Type=a100 (File=/dev/nvidia0) (Cores=0-7)|$2 $1 Type=a100
      Name=gpu (.*nvidia3)|$1
      File=/dev/nvidia0|File=/dev/nvidia0 MultipleFiles=/dev/nvidia0,/dev/nvidia9
      File=/dev/nvidia0|MultipleFiles=/dev/nvidia0
      File=/dev/nvidia0|file=/dev/nvidia0 Count=1
      File=/dev/nvidia0|File=/dev/nvidia0 Count=2
      File=/dev/nvidia1|File=/dev/nvidia0
       File=/dev/nvidia1|
       Type=a100( File=/dev/nvidia1)|$1
      Type=a100( File=/dev/nvidia1)|Type=a40$1
      (?m)^.*nvidia3.*\\n|
      (?m)(^.*nvidia3.*\\n)|$1$1
      (Links=-1\\S*)|$1 Flags=nvidia_gpu_env,no_gpu_env
      (?s)(Links=-1\\S*)(.*Links=4\\S*)|$1 Flags=nvidia_gpu_env$2 Flags=amd_gpu_env
      (Links=-1\\S*)|$1 Flags=nvidia_gpu_env
      (nvidia0) Cores|$1 Core
      (nvidia0) Cores|$1 CPUs
      (nvidia3) Cores=8-15|$1 Cores=8-31
      (nvidia3) Cores=8-15|$1 Cores=8-99
      (nvidia3) Cores=8-15|$1 Cores=8-11
      (nvidia3) Cores=8-15|$1 Cores=0-7
       Cores=\\S+|
       Links=\\S+|
      Links=-1,4,0,0|Links=-1,4
      GresTypes=gpu\\n|
      GresTypes=gpu|GresTypes=gpus
      GresTypes=gpu|GresType=gpu
      GresTypes=gpu|GresTypes=gpu\\nGresTypes=gpu
      cons_tres|cons_res
      cons_tres|cons_trees
      task/cgroup|task/none
      gpu:a100:4|gpu:a100:5
      gpu:a100:4|gpu:v100:4
      gpu:a100:4|gpu:4
       Gres=gpu:a100:4|
      Sockets=2|Socket=2
      Sockets=2|Sockets=4
      CoresPerSocket=8|CoresPerSocket=16
      RealMemory=1000|RealMemory=100000000
      RealMemory=1000|RealMemory=1G
      RealMemory=1000|RealMemory=1000 Parameters=numa_node_as_socket
      (?m)(^NodeName=n1 Sockets.*\\n)|$1$1
      Nodes=n1|Nodes=n[1-2]
      ClusterName=c|ClusterName=c\\nFastSchedule=0
      ClusterName=c|ClusterName=c\\nFastSchedule=1
      ClusterName=c|ClusterName=c\\nSchedulerPort=7321
      ClusterName=c|ClusterName=c\\nAccountingStorageLoc=db
      ClusterName=c|ClusterName=c\\nAccountingStoreJobComment=YES
      ClusterName=c|ClusterName=c\\nSelectTypeParameters=CR_Core,CR_CPU
      ConstrainCores=yes|ConstrainCore=yes
      ConstrainCores=yes|ConstrainCores=yes\\nTaskAffinity=no
      ConstrainCores=yes|ConstrainCores=yes\\nConstrainKmemSpace=no
      Default=YES|Defaults=YES
      ClusterName=c|ClusterName=c\\nAccountingStorageTRES=gres/gpu
      """
          .lines()
          .toList();

  @Parameter String release;
  @TempDir Path folder;
  private SlurmRig rig;

  @BeforeEach
  void fourGpusInBridgedPairs() throws Exception {
    rig =
        SlurmRig.synthetic(
                folder,
                release,
                "pack:2 [numa(memory=1GB)] core:8 pu:2",
                List.of(0, 0, 1, 1),
                List.of(0, 1, 2, 3))
            .withLinks(List.of("X400", "4X00", "00X4", "004X"));
    // The audit does not judge by made-up memory.
    Files.writeString(rig.xml, Files.readString(rig.xml).replaceAll(".*\"Synthetic.*\n", ""));
    Files.createDirectories(folder.resolve("conf"));
    Files.writeString(
        rig.file("job_submit.lua"),
        "function slurm_job_submit() return 0 end function slurm_job_modify() return 0 end");
  }

  private List<JsonNode> findings() throws IOException {
    List<String> args =
        Lists.newArrayList(
            "audit",
            "--scope=config",
            "--format=json",
            "--fail-on=never",
            "--slurm-version=" + rig.version());
    Stream.of("slurm", "gres", "cgroup")
        .forEach(kind -> args.add("--" + kind + "-conf=" + rig.file(kind + ".conf")));
    args.addAll(rig.sources());
    return ImmutableList.copyOf(Run.of(args.toArray(String[]::new)).json().get("findings"));
  }

  private boolean slurmGivesAllGpus() throws Exception {
    return rig.tryInSlurm("salloc --no-shell -I --gres=gpu:4").status() == 0;
  }

  @ParameterizedTest
  @FieldSource("MUTATIONS")
  void theAuditAgreesWithSlurmAndItsFixWorks(String mutation) throws Exception {
    List<String> parts = Splitter.on('|').splitToList(mutation);
    String replacement = parts.get(1).replace("\\n", "\n");
    Files.writeString(rig.file("slurm.conf"), SLURM_CONF.replaceAll(parts.get(0), replacement));
    Files.writeString(rig.file("gres.conf"), GRES_CONF.replaceAll(parts.get(0), replacement));
    Files.writeString(
        rig.file("cgroup.conf"),
        "ConstrainCores=yes\nConstrainDevices=yes\n".replaceAll(parts.get(0), replacement));

    List<JsonNode> findings = findings();

    assertThat(
            findings.stream()
                .anyMatch(
                    each ->
                        each.get("level").asText().equals("error")
                            && !UNNOTICED.contains(each.get("rule").asText())))
        .as("whether these have an error: %s", findings)
        .isEqualTo(!slurmGivesAllGpus());
    if (!findings.isEmpty()) {
      apply(findings.get(0));
      assertThat(findings()).as("after %s", findings.get(0)).isEmpty();
      assertThat(slurmGivesAllGpus()).isTrue();
    }
  }

  /** Does what a finding's fix says, as an administrator would. */
  private void apply(JsonNode finding) throws IOException {
    String fix = finding.get("fix").asText();
    List<String> lines = fix.lines().filter(line -> !line.startsWith("#")).toList();
    if (fix.contains("\ntopoplan slurm ")) {
      regenerate(lines.get(0));
    } else if (fix.startsWith("# The first line belongs in slurm.conf")) {
      Files.writeString(rig.file("slurm.conf"), lines.get(0) + "\n", StandardOpenOption.APPEND);
    } else {
      Path file =
          rig.file(
              fix.startsWith("# In gres.conf")
                  ? "gres.conf"
                  : fix.startsWith("# In cgroup.conf") ? "cgroup.conf" : "slurm.conf");
      List<String> text = new ArrayList<>(Files.readAllLines(file));
      List<Integer> quoted =
          Pattern.compile(file.getFileName() + ":(\\d+):")
              .matcher(finding.get("evidence").toString())
              .results()
              .map(found -> Integer.parseInt(found.group(1)) - 1)
              .toList();
      Lists.reverse(quoted).forEach(index -> text.remove((int) index));
      text.addAll(quoted.isEmpty() ? text.size() : quoted.get(0), lines);
      Files.write(file, text);
    }
  }

  /** Runs the printed command, and follows the steps that it writes. */
  private void regenerate(String command) throws IOException {
    Path fresh = folder.resolve("fresh");
    List<String> args =
        Lists.newArrayList(
            command
                .replace("/etc/slurm/", folder + "/conf/")
                .replace("--out conf/", "--nodes n1 --out " + fresh)
                .split(" "));
    args.addAll(rig.sources());
    Run run = Run.of(args.subList(1, args.size()).toArray(String[]::new));
    assertThat(run.status()).as(run.err()).isZero();
    for (String name : List.of("gres.conf", "nodes.conf", "cluster.conf")) {
      Files.copy(fresh.resolve(name), rig.file(name), StandardCopyOption.REPLACE_EXISTING);
    }
    Files.writeString(
        rig.file("slurm.conf"),
        Files.readString(rig.file("slurm.conf")).replaceFirst("NodeName=.*\n", "")
            + "Include cluster.conf\nInclude nodes.conf\n");
  }
}
