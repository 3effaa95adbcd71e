package io.topoplan.read.internal.source;

import com.google.common.base.Ascii;
import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Iterables;
import io.topoplan.input.InputException;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Says what a text is that holds no topology, and what to give in its place. */
final class OtherTexts {
  private static final String MATRIX = "give the output of `nvidia-smi topo -m`";
  private static final String OF_AMD =
      "give the output of `amd-smi topology` or `rocm-smi --showtopo`";
  private static final int LINES_SEARCHED = 2_000;

  /** What a line with each pattern shows the text to be. The first that is found counts. */
  private static final Map<String, String> KINDS =
      ImmutableMap.<String, String>builder()
          .put(
              "\\| NVIDIA-SMI \\d|\\| GPU +Name +Persistence",
              "is nvidia-smi's status table, which shows no links; " + MATRIX)
          .put("=NVSMI LOG=", "is the text of `nvidia-smi -q`; add -x to that, or " + MATRIX)
          .put(
              "Concise Info|\\| AMD-SMI \\d|^GPU +(XCP +)?POWER +GPU_T",
              "is a status table of AMD's tools, which shows no links; " + OF_AMD)
          .put(
              "ROCm System Management Interface",
              "is rocm-smi's output without its topology; " + OF_AMD)
          .put(
              "\\| npu-smi \\d",
              "is npu-smi's status table; give the output of `npu-smi info -t topo`")
          .put(
              "MetaX System Management",
              "is mx-smi's status table; give the output of `mx-smi topo -m`")
          .put(
              "\\bNCCL (INFO|WARN)\\b",
              "is an NCCL log; give it to `topoplan audit --nccl-log`. For the node, " + MATRIX)
          .put(
              "#.*\\balgbw\\b.*\\bbusbw\\b",
              "is the output of nccl-tests; give it to `topoplan audit --nccl-tests`")
          .put(
              "^\\s*(SwitchName|BlockName|RingName)=|^- topology:|^(Switch|Ca)\\s+\\d+ \"[SH]-|]"
                  + " ==\\(|^SW +\\d+ +\\d+ 0x",
              "describes a network, not a node; give it to --switches")
          .put(
              "^JobId=\\d|^NodeName=\\S+ (Arch|CoresPerSocket)=\\S+ *(CoresPerSocket=\\d+)? *$",
              "is the output of scontrol; give it to `topoplan audit --scontrol`")
          .put(
              "(?i)^[^#]*\\bName=(gpu|mps|shard)\\b|^AutoDetect=",
              "is Slurm's gres.conf; give it to `topoplan audit --gres-conf`")
          .put(
              "(?i)^(ClusterName|SlurmctldHost|NodeName|PartitionName)=",
              "is a slurm.conf; give it to --slurm-conf of `topoplan slurm` or `audit`")
          .put(
              "(?i)^(Constrain\\w+|CgroupPlugin)=",
              "is Slurm's cgroup.conf; give it to `topoplan audit --cgroup-conf`")
          .put(
              "\"schema\": *\"topoplan/plan",
              "is a plan; give it to `topoplan plan --from` or `audit --plan`")
          .put(
              "^\\p{XDigit}{2,8}:[\\p{XDigit}:]+\\.\\d [A-Z3]",
              "is lspci's list of devices; give the output of `lspci -tv`, or give `lspci -vvv` to"
                  + " `topoplan audit --lspci`")
          .put(
              "-\\[\\p{XDigit}{4}:\\p{XDigit}{2}]-",
              "is lspci's tree without the devices' names; give the output of `lspci -tv`")
          .put(
              "^CA '\\w+'|^hca_id:",
              "lists InfiniBand adapters, and not where they sit; `topoplan capture` has both")
          .put("^processor\\s*: \\d", "is /proc/cpuinfo; give the output of `lscpu -p`")
          .put(
              "Unable to determine the device handle|Xid \\(PCI:",
              "is an error of NVIDIA's driver, about a GPU that has failed; `topoplan show` on that"
                  + " node reads the others")
          .put("^#SBATCH ", "is a job script; for the node, " + MATRIX)
          .put(
              "command not found|: not found$|is not recognized as",
              "is a shell's error; run the command where the GPUs and their driver are")
          .put(
              "^PyTorch version|^Collecting environment information",
              "is a report of collect_env that lists no GPU or CPU; " + MATRIX)
          .put(
              "^Traceback \\(most|^\\[?\\d{4}-\\d\\d-\\d\\d[ T]\\d\\d:\\d\\d|^\\[ *\\d+\\.\\d{6}]",
              "is a log; `topoplan audit --nccl-log` reads those of jobs. For the node, " + MATRIX)
          .put(
              "(?i)^\\s*<(!DOCTYPE html|html)",
              "is a web page; copy the text of the output from it")
          .put("^.?PNG$|JFIF|^%PDF", "is a picture or a document; give the output as text")
          .buildOrThrow();

  private OtherTexts() {}

  /** Returns the error for a text in which no reader found anything. */
  static InputException explain(Text text) {
    List<TextLine> start = ImmutableList.copyOf(Iterables.limit(text.lines(), LINES_SEARCHED));
    for (Map.Entry<String, String> kind : KINDS.entrySet()) {
      Pattern sign = Pattern.compile(kind.getKey());
      for (TextLine line : start) {
        if (sign.matcher(Ascii.truncate(line.text(), 300, "")).find()) {
          return new InputException(
              text.source(), line.number(), "holds no topology: it " + kind.getValue());
        }
      }
    }
    return unknown(text.source(), 1);
  }

  static InputException unknown(String source, int line) {
    return new InputException(
        source,
        line,
        "holds no topology, and is nothing that topoplan knows. Give the output of `nvidia-smi topo"
            + " -m`, `amd-smi topology`, `lscpu -p`, `lstopo` or `topoplan capture`;"
            + " docs/sources.md lists more");
  }
}
