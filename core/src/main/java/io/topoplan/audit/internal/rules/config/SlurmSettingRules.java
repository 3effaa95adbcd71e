package io.topoplan.audit.internal.rules.config;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.Sets;
import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.UsageException;
import io.topoplan.internal.Bundled;
import io.topoplan.internal.SafeText;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.internal.SlurmFeature;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds what in slurm.conf keeps slurmctld from starting, or jobs from getting GPUs. */
public final class SlurmSettingRules {
  private static final List<String> NODE_KEYS =
      words(
          """
          NodeName BcastAddr Boards CoreSpecCount CoresPerSocket CpuBind CPUs CpuSpecList Feature Features
          Gres GresConf MemSpecLimit NodeAddr NodeHostname Parameters Port Procs RealMemory Reason
          RestrictedCoresPerGPU Sockets SocketsPerBoard State SuspendTime ThreadsPerCore TmpDisk Topology
          TRESWeights Weight\
          """);
  private static final List<String> PARTITION_KEYS =
      words(
          """
          PartitionName AllocNodes AllowAccounts AllowGroups AllowQos Alternate CpuBind DefCpuPerGPU
          DefMemPerCPU DefMemPerGPU DefMemPerNode Default DefaultTime DenyAccounts DenyQos DisableRootJobs
          Exclusive ExclusiveTopo ExclusiveUser GraceTime Hidden LLN MaxCPUsPerNode MaxCPUsPerSocket
          MaxMemPerCPU MaxMemPerNode MaxNodes MaxTime MinNodes Nodes OverSubscribe OverTimeLimit
          PowerDownOnIdle PreemptMode Priority PriorityJobFactor PriorityTier QOS ReqResv ResumeTimeout
          RootOnly SelectTypeParameters Shared State SuspendTime SuspendTimeout TRESBillingWeights
          Topology\
          """);
  private static final List<String> NUMBERS =
      words(
          "RealMemory MemSpecLimit CoreSpecCount Weight TmpDisk DefCpuPerGPU DefMemPerGPU"
              + " DefMemPerCPU DefMemPerNode");
  private static final Pattern UNIT =
      Pattern.compile("(?i)\\bCR_(?:CPU|Core|Socket|Memory)(?:_Memory)?\\b");
  private static final String USE_CONS_TRES = "SelectType=select/cons_tres";

  private final SlurmSite site;
  private final Verdict verdict;

  private SlurmSettingRules(SlurmSite site, Verdict verdict) {
    this.site = site;
    this.verdict = verdict;
  }

  private static List<String> words(String text) {
    return Splitter.on(CharMatcher.whitespace()).omitEmptyStrings().splitToList(text);
  }

  /** Finds keys, values and combinations that Slurm refuses. */
  public static void slurmConfInvalid(Evidence evidence, Verdict verdict) {
    SlurmSite site = evidence.site();
    RetiredKeys.find(site, verdict);
    if (verdict.checks(!site.slurmConf().isEmpty())) {
      // Slurm needs both. A file without them is more likely an excerpt, or has them blanked.
      verdict.doubts(
          site.setting("ClusterName").isEmpty()
              || site.setting("SlurmctldHost").or(() -> site.setting("ControlMachine")).isEmpty());
      SlurmSettingRules rule = new SlurmSettingRules(site, verdict);
      List<String> settings =
          words(Bundled.text(SlurmSettingRules.class, "settings.txt").replaceFirst("#.*", ""));
      site.lines().forEach(line -> rule.checkLine(line, settings));
      rule.checkHosts();
      rule.checkGresTypes();
      rule.checkPlugins();
    }
  }

  private void replace(ConfigLine line, String text, String corrected) {
    verdict
        .fire(
            text,
            corrected.isEmpty()
                ? Fix.of("In slurm.conf, delete the line.")
                : Fix.of("In slurm.conf, replace the line with:", corrected))
        .quoting(ConfigValues.quote(line));
  }

  private void checkLine(ConfigLine line, List<String> settings) {
    String subject = line.keys().get(0);
    if (subject.matches(
        "gres|features?|realmemory|cpus|sockets|corespersocket|threadspercore|state")) {
      verdict
          .fire(
              "A part of a node's line stands on a line of its own, so Slurm will not start.",
              Fix.of("In slurm.conf, join it to the line above."))
          .quoting(ConfigValues.quote(line));
      return;
    }
    // A later release may have any new setting.
    if (!subject.matches("nodeset|downnodes|frontendname")
        && !SlurmFeature.UNTRIED.isIn(site.version())) {
      List<String> known =
          subject.equals("nodename")
              ? NODE_KEYS
              : subject.equals("partitionname") ? PARTITION_KEYS : settings;
      UnknownKeys.find(line, known, "slurm.conf", "Slurm", verdict);
    }
    for (String key : NUMBERS) {
      if (line.get(key).filter(value -> !value.matches("(?i)\\d+k?|UNLIMITED|INFINITE")).isPresent()
          && ConfigValues.isWritten(key, line)) {
        String value = line.get(key).orElseThrow();
        Matcher size = Pattern.compile("(?i)(\\d{1,9})([MG])i?B?").matcher(value);
        String meant =
            size.matches()
                ? key
                    + "="
                    + (Long.parseLong(size.group(1))
                        << (size.group(2).equalsIgnoreCase("G") ? 10 : 0))
                : "";
        replace(
            line,
            key + " must be a plain number, so Slurm will not start.",
            ConfigValues.rewritten(line, key, meant));
      }
    }
    if (subject.equals("nodename")
        && line.get("Parameters").isPresent()
        && SlurmFeature.NODE_PARAMETERS.isMissingFrom(site.version())) {
      replace(
          line,
          "A node's line takes Parameters= only from 25.11, so Slurm will not start. Before, it is"
              + " SlurmdParameters=, for all nodes.",
          ConfigValues.rewritten(line, "Parameters", ""));
    }
  }

  private void checkHosts() {
    Set<String> defined = new HashSet<>();
    Set<String> sets = Sets.newHashSet("ALL");
    for (ConfigLine line : site.lines()) {
      line.get("NodeSet").ifPresent(sets::add);
      List<String> hosts = HostList.expand(line.get("NodeName").orElse(""));
      List<String> fresh = hosts.stream().filter(defined::add).toList();
      if (fresh.size() < hosts.size()) {
        replace(
            line,
            "A node is defined twice, so slurmctld will not start.",
            fresh.isEmpty()
                ? ""
                : ConfigValues.rewritten(line, "NodeName", "NodeName=" + HostList.collapse(fresh)));
      }
    }
    for (ConfigLine line : site.isWhole() ? site.lines() : List.<ConfigLine>of()) {
      if (line.keys().get(0).equals("partitionname")
          && line.get("Nodes").filter(nodes -> nodes.matches("[\\w.,\\[\\]-]+")).isPresent()) {
        List<String> members = expand(line.get("Nodes").orElseThrow());
        List<String> known =
            members.stream()
                .filter(
                    name ->
                        defined.contains(name)
                            || sets.contains(name)
                            || name.equalsIgnoreCase("ALL"))
                .toList();
        if (known.size() < members.size() && !defined.isEmpty()) {
          String unknown =
              Ascii.truncate(
                  HostList.collapse(Sets.difference(Set.copyOf(members), Set.copyOf(known))),
                  80,
                  "...");
          replace(
              line,
              "The partition has "
                  + unknown
                  + ", which no line defines, so slurmctld will not start.",
              ConfigValues.rewritten(
                  line, "Nodes", known.isEmpty() ? "" : "Nodes=" + HostList.collapse(known)));
        }
      }
    }
  }

  private static List<String> expand(String hosts) {
    try {
      return HostList.expand(hosts);
    } catch (UsageException malformed) {
      return List.of(hosts);
    }
  }

  private void checkGresTypes() {
    List<String> types =
        Splitter.on(',').omitEmptyStrings().splitToList(site.setting("GresTypes").orElse(""));
    Optional<ConfigLine> line = site.lineSetting("GresTypes");
    Optional<ConfigLine> withGpus =
        site.nodes().stream()
            .filter(node -> node.declaredCount() > 0)
            .flatMap(node -> node.line().stream())
            .findFirst();
    if (withGpus.isPresent() && !types.contains("gpu") && (line.isPresent() || site.isWhole())) {
      String text = "GresTypes lacks gpu, so Slurm has no GPUs to give.";
      String corrected =
          "GresTypes="
              + Stream.concat(
                      Stream.of("gpu"), types.stream().filter(type -> !type.matches("(?i)gpus?")))
                  .collect(Collectors.joining(","));
      line.ifPresentOrElse(
          each -> replace(each, text, corrected),
          () ->
              verdict
                  .fire(text, "In slurm.conf, add:", corrected)
                  .quoting("slurm.conf has no GresTypes="));
    }
  }

  private void checkPlugins() {
    site.lineSetting("SelectTypeParameters")
        .filter(
            line ->
                UNIT.matcher(line.get("SelectTypeParameters").orElseThrow()).results().count() > 1)
        .ifPresent(
            line ->
                replace(
                    line,
                    "SelectTypeParameters names several units to allocate by, so Slurm will not"
                        + " start.",
                    "SelectTypeParameters=CR_Core"
                        + (line.text().matches("(?i).*memory.*") ? "_Memory" : "")));
    site.lineSetting("SelectType")
        .ifPresent(
            line -> {
              String type = line.get("SelectType").orElseThrow();
              boolean gone =
                  type.endsWith("cons_res")
                      && SlurmFeature.CONS_TRES_BY_DEFAULT.isIn(site.version());
              if (gone
                  || !type.matches("(select/)?(cons_t?res|linear|cray\\w*|serial|bluegene|alps)")) {
                replace(
                    line,
                    "This Slurm has no plugin " + SafeText.quote(type) + ", so it will not start.",
                    USE_CONS_TRES);
              }
            });
    site.lineSetting("AccountingStorageTRES")
        .filter(
            line ->
                site.isWhole()
                    && !site.setting("AccountingStorageType").orElse("").contains("slurmdbd"))
        .filter(line -> line.get("AccountingStorageTRES").orElseThrow().contains("gres/"))
        .ifPresent(
            line ->
                replace(
                    line,
                    "Slurm accounts for GPUs only with slurmdbd, and will not start without.",
                    ""));
  }

  /** Finds a select plugin that cannot hand out GPUs in all the ways that jobs ask for them. */
  public static void selectTypeLacksGpus(Evidence evidence, Verdict verdict) {
    SlurmSite site = evidence.site();
    Optional<ConfigLine> line = site.lineSetting("SelectType");
    String type = site.setting("SelectType").orElse("");
    if (verdict.checks(line.isPresent())
        && type.endsWith("cons_res")
        && !SlurmFeature.CONS_TRES_BY_DEFAULT.isIn(site.version())
        && (site.nodes().isEmpty() || site.nodes().stream().anyMatch(ConfiguredNode::hasGpus))) {
      verdict
          .fire(
              "With select/cons_res, Slurm rejects --gpus and its like, and ignores the defaults"
                  + " for each GPU. From 23.11 the plugin is gone.",
              "In slurm.conf, replace the line with this, and restart the daemons. Running jobs go"
                  + " on.",
              USE_CONS_TRES)
          .quoting(ConfigValues.quote(line.orElseThrow()));
    }
  }
}
