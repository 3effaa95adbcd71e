package io.topoplan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Lists;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The reports that release 0.1.0 judged wrongly, and real sites' files. They lie beside the corpus.
 */
@Tag("corpus")
class AuditCasesTest {
  private static final Path CORPUS = Path.of(System.getProperty("topoplan.corpus"));

  private static List<String> rules(JsonNode report) {
    return report.get("findings").findValuesAsText("rule").stream().distinct().toList();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "acs-roce|acs-redirect|ReqRedir+",
        "autodetect-unknown|gres-line-invalid|AutoDetect=rsmi",
        "baseline-gpu-gone|hardware-missing|0000:35:00.0",
        "baseline-port-down|hardware-missing|mlx5_0:1",
        "bindings|rank-cpu-starved rank-cpu-overlap|ranks 0-1",
        "fix-that-does-nothing|gres-links-missing gpu-set-suboptimal"
            + " cpuset-misses-gpu|--numa-as-socket",
        "gdr-disabled-line-2.22|gdr-unused|upgrade",
        "gres-duplicate|gres-line-invalid|gres.conf:3",
        "gres-no-node-has-gpus|gres-count-mismatch|no node line",
        "gres-without-cores|gres-cores-missing|/dev/nvidia7 Cores=24-47",
        "gres-without-links|gres-links-missing|Links=-1,4,0,0,0,0,0,0",
        "include-absolute|''|gres-count-mismatch",
        "narrow-uplink|pcie-link-degraded|25%",
        "nccl-xml-same-mask|topology-file-wrong|gives it 20-39",
        "nvlink-p2p-broken|p2p-broken|host gpu04",
        "ofi-provider-tcp-cxi|net-socket-fallback|FI_PROVIDER=cxi",
        "rccl-iommu|iommu-not-passthrough|host gpu07",
        "scontrol-drained|gres-count-mismatch|(0 < 2)",
        "select-cons-res|select-type-lacks-gpus|SelectType=select/cons_tres",
        "slow-nic-link|pcie-link-degraded|generation 1 of 5",
        "socket-in-container|''|{\"rule\": \"net-socket-fallback\", \"missing\"",
        "socket-on-slingshot|net-socket-fallback net-plugin-failed|librccl-net-ofi.so",
        "socket-two-hosts-matrix|net-socket-fallback|gpu[03-04]",
        "torch-duplicate|duplicate-gpu|ranks 0,2"
      })
  void eachCaseHasItsRightResult(String name, String rules, String said) throws IOException {
    Run run =
        Run.ofCase(
            CORPUS.resolveSibling("cases/audit/" + name), "--format=json", "--fail-on=never");

    assertThat(String.join(" ", rules(run.json()))).isEqualTo(rules);
    assertThat(run.out()).contains(said);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "10-gpu-node|select-type-lacks-gpus",
        "8x8-gpus-old-syntax|select-type-lacks-gpus cgroup-not-enforced",
        "lab-cpus-0-no-cgroup|gres-cores-not-socket select-type-lacks-gpus",
        "mixed-5-nodes-cores|gres-cores-out-of-range gres-cores-not-socket select-type-lacks-gpus"
            + " cgroup-not-enforced",
        "national-slurm-conf-only|''",
        "shards-autodetect|''",
        "single-3-gpu|gres-count-mismatch",
        "university-typed-no-cgroup|select-type-lacks-gpus cgroup-not-enforced"
      })
  void aRealSiteHasOnlyItsRealFaults(String name, String rules) throws IOException {
    List<String> args = Lists.newArrayList("audit", "--format=json", "--fail-on=never");
    for (String kind : List.of("slurm", "gres", "cgroup")) {
      Path file = CORPUS.resolve("samples/slurm-sites/" + name + "/" + kind + ".conf");
      if (Files.exists(file)) {
        args.add("--" + kind + "-conf=" + file);
      }
    }

    Run run = Run.of(args.toArray(String[]::new));

    assertThat(String.join(" ", rules(run.json()))).as(run.out()).isEqualTo(rules);
  }

  @Test
  void scontrolsJsonIsRead() throws IOException {
    Path samples = CORPUS.resolve("samples/scontrol");

    JsonNode report =
        Run.of(
                "audit",
                "--format=json",
                "--scontrol=" + samples.resolve("job-restd-25.11-2-nodes.json"),
                "--scontrol=" + samples.resolve("node-restd-25.11.json"))
            .json();

    assertThat(report.get("seen").toString()).contains("1 job, 1 with GPUs");
    assertThat(report.get("passed").toString()).contains("node-out-of-service");
  }
}
