package io.topoplan.audit.internal.rules.config;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Finds the lines of gres.conf that slurmd refuses, whatever the hardware. */
public final class GresSyntaxRules {
  private static final List<String> KEYS =
      List.of(
          "AutoDetect Cores Count CPUs File Files Flags Link Links MultipleFiles Name NodeName Type"
              .split(" "));
  private static final Pattern ENV_FLAG =
      Pattern.compile("(?:nvidia|amd|intel|no)_gpu_env|opencl_env");

  private GresSyntaxRules() {}

  /** Finds keys that slurmd does not know, and that the other rules would ignore. */
  public static void gresKeyUnknown(Evidence evidence, Verdict verdict) {
    List<ConfigLine> lines = evidence.site().gresLines();
    verdict.checks(!lines.isEmpty());
    for (ConfigLine line : lines) {
      UnknownKeys.find(line, KEYS, "gres.conf", "slurmd", verdict);
    }
  }

  /** Finds lines whose keys are known, but in the wrong order or at odds with each other. */
  public static void gresLineInvalid(Evidence evidence, Verdict verdict) {
    SlurmSite site = evidence.site();
    verdict.checks(!site.gresLines().isEmpty());
    for (ConfigLine line : site.gresLines()) {
      checkOrder(line, verdict);
      checkFiles(line, verdict);
      line.get("AutoDetect").ifPresent(value -> checkAutoDetect(line, value, site, verdict));
      Set<String> flags = envFlags(line);
      if (flags.contains("no_gpu_env") && flags.size() > 1) {
        String others =
            line.get("Flags").orElseThrow().replaceAll("(?i)no_gpu_env,|,no_gpu_env", "");
        replace(
            line,
            "no_gpu_env stands beside another flag for the environment",
            ConfigValues.rewritten(line, "Flags", "Flags=" + others),
            verdict);
      }
    }
    site.nodes().forEach(node -> checkTogether(node, verdict));
  }

  private static void replace(ConfigLine line, String fault, String corrected, Verdict verdict) {
    verdict
        .fire(
            fault + ", so slurmd will not start or will find no GPU.",
            "In gres.conf, replace the line with:",
            corrected)
        .quoting(ConfigValues.quote(line));
  }

  private static void checkOrder(ConfigLine line, Verdict verdict) {
    List<String> keys = line.keys();
    String first = keys.contains("nodename") ? "NodeName" : "Name";
    if (line.get(first).isPresent()
        && !keys.get(0).equalsIgnoreCase(first)
        && !keys.get(0).equals("autodetect")) {
      String rest = ConfigValues.rewritten(line, first, "");
      replace(
          line,
          first + "= is not the line's first key",
          first + "=" + line.get(first).orElseThrow() + " " + rest,
          verdict);
    } else if (!keys.contains("name") && (keys.contains("file") || keys.contains("type"))) {
      replace(
          line,
          "The line has no Name=",
          keys.contains("nodename")
              ? line.text().replaceFirst("\\S+", "$0 Name=gpu")
              : "Name=gpu " + line.text(),
          verdict);
    }
  }

  private static void checkFiles(ConfigLine line, Verdict verdict) {
    String several = line.get("MultipleFiles").orElse(null);
    if (several != null && line.get("File").isPresent()) {
      replace(
          line,
          "The line has both File= and MultipleFiles=",
          ConfigValues.rewritten(line, "MultipleFiles", ""),
          verdict);
    } else if (several != null && !several.contains(",") && !several.contains("[")) {
      replace(
          line,
          "MultipleFiles= has only one file",
          ConfigValues.rewritten(line, "MultipleFiles", "File=" + several),
          verdict);
    }
  }

  private static void checkAutoDetect(
      ConfigLine line, String value, SlurmSite site, Verdict verdict) {
    // Slurm looks for these names anywhere in the value.
    if (!value.matches("(?i).*(nvml|rsmi|oneapi|nrt|nvidia).*|off")) {
      String meant =
          value.matches("(?i).*(amd|roc|smi).*")
              ? "rsmi"
              : value.matches("(?i)no.*|false|0") ? "off" : "nvml";
      if (!meant.equals("off")) {
        replace(
            line,
            "AutoDetect has no value " + SafeText.quote(value),
            ConfigValues.rewritten(line, "AutoDetect", "AutoDetect=" + meant),
            verdict);
      }
    } else if (value.equalsIgnoreCase("nvidia")
        && SlurmFeature.AUTODETECT_NVIDIA.isMissingFrom(site.version())) {
      replace(
          line,
          "AutoDetect=nvidia needs Slurm 24.11",
          ConfigValues.rewritten(line, "AutoDetect", "AutoDetect=nvml"),
          verdict);
    }
  }

  private static Set<String> envFlags(ConfigLine line) {
    return ENV_FLAG
        .matcher(Ascii.toLowerCase(line.get("Flags").orElse("")))
        .results()
        .map(MatchResult::group)
        .collect(Collectors.toSet());
  }

  private static void checkTogether(ConfiguredNode node, Verdict verdict) {
    List<ConfigLine> lines = Lists.transform(node.gpuLines(), GresLine::line);
    List<ConfigLine> flagged =
        lines.stream()
            .filter(
                line ->
                    !envFlags(line).isEmpty()
                        && !(envFlags(line).contains("no_gpu_env") && envFlags(line).size() > 1))
            .toList();
    for (ConfigLine line : flagged) {
      if (!envFlags(line).equals(envFlags(flagged.get(0)))) {
        String same = "Flags=" + flagged.get(0).get("Flags").orElseThrow();
        replace(
            line,
            "A node's GPUs have different flags for the environment",
            ConfigValues.rewritten(line, "Flags", same),
            verdict);
      }
    }
    List<ConfigLine> bare =
        lines.stream()
            .filter(
                line ->
                    Collections.disjoint(
                        line.keys(), List.of("file", "files", "multiplefiles", "type")))
            .toList();
    if (bare.size() > 1) {
      verdict
          .fire(
              "Several Name=gpu lines have neither File= nor Type=, so slurmd exits with"
                  + " \"duplicate records for gpu\".",
              Fix.of(
                  node.autoDetects()
                      ? "In gres.conf, delete those lines. AutoDetect needs none."
                      : "In gres.conf, give each of those lines its GPU's File=."))
          .of(node.subjects())
          .quoting(Lists.transform(bare, ConfigValues::quote));
    }
  }
}
