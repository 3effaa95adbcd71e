package io.topoplan.audit.internal.rules.config;

import static java.util.stream.Collectors.groupingBy;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import com.google.common.collect.Sets;
import com.google.common.primitives.Ints;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.ConfigValues;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.GresLine;
import io.topoplan.audit.internal.facts.Groups;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.audit.internal.facts.SlurmdView;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Regeneration;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.internal.Plurals;
import io.topoplan.model.GpuGeneration;
import io.topoplan.model.Topology;
import io.topoplan.model.Vendor;
import io.topoplan.model.internal.Generations;
import io.topoplan.model.internal.HostNames;
import io.topoplan.slurm.ConfigLine;
import io.topoplan.slurm.internal.GpuTypes;
import io.topoplan.slurm.internal.GresOrder;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Compares the GPUs in Slurm's files with each other and with the hardware. */
public final class GresCountRules {
  private static final Pattern MODEL =
      Pattern.compile("(?<![a-z0-9])(?:[abhklptv]\\d{2,3}|mi\\d{2,3})(?!\\d)");

  private final String regenerate;
  private final ConfiguredNode node;
  private final Verdict verdict;

  private GresCountRules(ConfiguredNode node, String regenerate, Verdict verdict) {
    this.regenerate = regenerate;
    this.node = node;
    this.verdict = verdict;
  }

  /** Finds disagreement on the GPUs between gres.conf, the node line and the hardware. */
  public static void gresCountMismatch(Evidence evidence, Verdict verdict) {
    String regenerate =
        Fix.of(
            "On the node, write the matching Gres= and lines:",
            Regeneration.command(evidence.site()));
    DrainReasons.report(evidence, DrainReasons.Cause.GRES_COUNT, verdict);
    findUndeclared(evidence, regenerate, verdict);
    for (ConfiguredNode node : evidence.site().nodes()) {
      GresCountRules rule = new GresCountRules(node, regenerate, verdict);
      if (rule.hasOnlySurplusRepeats()) {
        continue;
      }
      rule.repeatedFiles();
      rule.missingKeys();
      boolean hasBoth = node.line().isPresent() && evidence.site().gresConf().isPresent();
      if (verdict.checks(hasBoth && !node.hasOtherGresConf() && node.hasGpus())) {
        rule.againstNodeLine();
      }
      node.hardware()
          .filter(hardware -> !hardware.gpus().isEmpty() && Hardware.showsAllGpus(hardware))
          .filter(hardware -> verdict.checks(node.hasGpus() || hasBoth))
          .ifPresent(rule::againstHardware);
    }
  }

  /** Finds GPUs that gres.conf or a fleet has, and that no node line speaks of. */
  private static void findUndeclared(Evidence evidence, String fix, Verdict verdict) {
    SlurmSite site = evidence.site();
    if (site.nodes().stream().noneMatch(node -> node.line().isPresent())) {
      return;
    }
    List<ConfigLine> gpuLines =
        site.gresLines().stream()
            .filter(line -> line.get("Name").orElse("").equalsIgnoreCase("gpu"))
            .toList();
    if (!gpuLines.isEmpty()
        && site.nodes().stream().noneMatch(node -> node.hasGpus() || node.hardware().isPresent())) {
      verdict
          .fire("gres.conf lists GPUs, but no node line has Gres=gpu, so Slurm has none.", fix)
          .quoting(Lists.transform(gpuLines, ConfigValues::quote));
    }
    Set<String> defined =
        site.nodes().stream()
            .flatMap(node -> node.hosts().stream())
            .map(HostNames::shortName)
            .collect(Collectors.toSet());
    evidence.hardware().withGpus().stream()
        .flatMap(kind -> kind.hosts().stream())
        .filter(host -> !defined.contains(HostNames.shortName(host)))
        .forEach(
            host ->
                verdict
                    .fire(
                        Level.WARNING,
                        "The fleet has a node with GPUs that slurm.conf does not define.",
                        fix)
                    .of(Subject.host(host))
                    .quoting("no NodeName= has " + host));
  }

  /** Returns the node line's other resources, each after a comma. */
  private String otherGres() {
    return Splitter.on(',')
        .omitEmptyStrings()
        .splitToStream(node.line().flatMap(line -> line.get("Gres")).orElse(""))
        .filter(item -> !item.matches("(?i)gpu(:.*)?"))
        .map(item -> "," + item)
        .collect(Collectors.joining());
  }

  /** Fires if lines are repeated after all the GPUs that the node has, where Slurm drops them. */
  private boolean hasOnlySurplusRepeats() {
    List<List<GresLine>> alike =
        List.copyOf(Groups.by(node.gpuLines().stream(), line -> line.line().pairs()));
    List<GresLine> first = Lists.transform(alike, same -> same.get(0));
    List<GresLine> surplus = node.gpuLines().subList(first.size(), node.gpuLines().size());
    if (surplus.isEmpty()
        || !node.gpuLines().subList(0, first.size()).equals(first)
        || first.stream().mapToInt(line -> line.files().size()).sum() != node.declaredCount()) {
      return false;
    }
    verdict
        .fire(
            Level.WARNING,
            "gres.conf repeats lines, which Slurm drops.",
            Fix.of("In gres.conf, delete those lines."))
        .of(node.subjects())
        .quoting(Lists.transform(surplus, GresLine::quote));
    return true;
  }

  private void repeatedFiles() {
    Set<String> seen = new HashSet<>();
    for (GresLine line : node.gpuLines()) {
      if (line.line().get("Count").map(Ints::tryParse).orElse(line.count()) != line.count()) {
        fire(Level.ERROR, "Count= is not the number of files.", line.quote());
      }
      line.files().stream()
          .filter(file -> !seen.add(file))
          .findFirst()
          .ifPresent(file -> fire(Level.ERROR, file + " is given to two GPUs.", line.quote()));
    }
  }

  private void missingKeys() {
    boolean someTyped = node.gpuLines().stream().anyMatch(line -> line.type().isPresent());
    for (GresLine line : node.gpuLines()) {
      if (someTyped && line.type().isEmpty()) {
        fire(Level.ERROR, "Only some lines have Type=, so slurmd will not start.", line.quote());
      }
      if (!node.autoDetects()
          && line.files().isEmpty()
          && line.line().get("MultipleFiles").isEmpty()) {
        String text = "A GPU without File= is ignored by Slurm, or keeps slurmd from starting.";
        fire(Level.ERROR, text, line.quote());
      }
    }
  }

  private Map<Optional<String>, Integer> listed() {
    return node.gpuLines().stream()
        .collect(
            groupingBy(GresLine::type, LinkedHashMap::new, Collectors.summingInt(GresLine::count)));
  }

  private void againstNodeLine() {
    Map<Optional<String>, Integer> listed = listed();
    if (!agreesWithNodeLine(listed)) {
      String text =
          "The node line has %s, but gres.conf has %s."
              .formatted(gres(node.declaredGpus()), gres(listed));
      String advice =
          "In slurm.conf, if gres.conf is right, replace the node line with this. `topoplan slurm`"
              + " on the node writes both.";
      List<GresLine> forAll =
          node.gpuLines().stream().filter(line -> line.line().get("NodeName").isEmpty()).toList();
      String fix =
          listed.isEmpty()
                  || node.hardware().filter(known -> !known.gpus().isEmpty()).isPresent()
                  || node.gpuLines().stream().anyMatch(line -> line.files().isEmpty())
              ? regenerate
              : !forAll.isEmpty() && forAll.size() < node.gpuLines().size()
                  ? Fix.of(
                      "A line without NodeName= holds for every node, also those with lines of"
                          + " their own. In gres.conf, start each such line with the NodeName= that"
                          + " it is for.")
                  : Fix.of(
                      advice,
                      ConfigValues.rewritten(
                          node.line().orElseThrow(), "Gres", "Gres=" + gres(listed) + otherGres()));
      verdict.fire(text, fix).of(node.subjects()).quoting(node.quotes(node.gpuLines()));
    }
  }

  /** Compares counts and types. AutoDetect may add GPUs, and matches types by substring. */
  private boolean agreesWithNodeLine(Map<Optional<String>, Integer> listed) {
    Map<Optional<String>, Integer> declared = node.declaredGpus();
    if (node.autoDetects()) {
      return node.listedCount() <= node.declaredCount()
          && listed.keySet().stream()
              .allMatch(type -> declared.keySet().stream().anyMatch(other -> overlap(type, other)));
    }
    return node.listedCount() == node.declaredCount()
        && declared.keySet().stream()
            .allMatch(
                type -> type.isEmpty() || Objects.equals(declared.get(type), listed.get(type)));
  }

  /** Returns whether one type is part of the other. No type at all matches any. */
  private static boolean overlap(Optional<String> a, Optional<String> b) {
    return a.isEmpty() || b.isEmpty() || a.get().contains(b.get()) || b.get().contains(a.get());
  }

  private static String gres(Map<Optional<String>, Integer> counts) {
    StringJoiner gres = new StringJoiner(",").setEmptyValue("no GPU");
    counts.forEach(
        (type, count) -> gres.add("gpu:" + type.map(name -> name + ":").orElse("") + count));
    return gres.toString();
  }

  private void againstHardware(Topology hardware) {
    List<String> types =
        Sets.union(node.declaredGpus().keySet(), listed().keySet()).stream()
            .flatMap(Optional::stream)
            .toList();
    SourceLine quote = node.quotes(node.gpuLines()).get(0);
    boolean sliced = types.stream().anyMatch(GpuTypes::isMigProfile);
    boolean migOn = hardware.gpus().stream().anyMatch(gpu -> gpu.migEnabled().orElse(false));
    if (sliced || migOn) {
      if (sliced && hardware.gpus().stream().noneMatch(gpu -> gpu.migEnabled().orElse(true))) {
        fire(Level.ERROR, "MIG instances are configured, but MIG is off on every GPU.", quote);
      } else if (!sliced
          && !node.autoDetects()
          && node.gpuLines().stream().anyMatch(line -> !line.files().isEmpty())) {
        fire(Level.ERROR, "MIG is on, but gres.conf lists whole GPUs.", quote);
      }
      return;
    }
    int configured = node.line().isPresent() ? node.declaredCount() : node.listedCount();
    int present = hardware.gpus().size();
    // Another vendor's card, which only drives a display, is rightly left out.
    boolean allForJobs = configured == GresOrder.forJobs(hardware).size();
    if (configured > present
        || (configured < present
            && !allForJobs
            && (node.line().isPresent() || !node.autoDetects()))) {
      String text =
          "Slurm is told of %s, but the node has %s."
              .formatted(Plurals.count(configured, "GPU"), present);
      fire(configured > present ? Level.ERROR : Level.WARNING, text, quote);
    } else if (hardware.gpus().stream().allMatch(gpu -> gpu.minor().isPresent())) {
      for (GresLine line : node.gpuLines()) {
        if (line.files().stream()
            .filter(file -> file.matches("/dev/(nvidia|dri/renderD)\\d+"))
            .anyMatch(file -> SlurmdView.gpuBehind(file, hardware).isEmpty())) {
          String text = "File= names a device that the node lacks, so slurmd will not start.";
          fire(Level.ERROR, text, line.quote());
        }
      }
    }
    for (String type : Iterables.filter(types, type -> isAnotherModel(type, hardware))) {
      String model = hardware.gpus().get(0).model().orElseThrow();
      String text = "The type " + type + " is not the node's " + model + ".";
      fire(node.autoDetects() ? Level.ERROR : Level.WARNING, text, quote);
    }
  }

  /**
   * Returns whether a type contradicts the GPUs. With AutoDetect it must be part of the model name.
   * Without, any label is fine unless it names another model.
   */
  private boolean isAnotherModel(String type, Topology hardware) {
    Matcher model = MODEL.matcher(type);
    if (!node.autoDetects() && !model.find()) {
      return false;
    }
    // AMD's cards of one generation share a name, such as "Instinct MI200".
    GpuGeneration named = Generations.ofName(type);
    if (!node.autoDetects()
        && named != null
        && hardware.gpus().stream()
            .anyMatch(
                gpu -> gpu.vendor() == Vendor.AMD && gpu.generation().equals(Optional.of(named)))) {
      return false;
    }
    String wanted = node.autoDetects() ? type : model.group();
    return hardware.gpus().stream()
        .map(gpu -> gpu.model().map(GpuTypes::detected))
        .allMatch(name -> name.isPresent() && !name.get().contains(wanted));
  }

  private void fire(Level level, String text, SourceLine quote) {
    verdict.fire(level, text, regenerate).of(node.subjects()).quoting(quote);
  }
}
