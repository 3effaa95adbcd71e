package io.topoplan.audit.internal.rules;

import com.google.common.collect.Lists;
import io.topoplan.audit.internal.facts.ConfiguredNode;
import io.topoplan.audit.internal.facts.SlurmSite;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.model.Topology;
import io.topoplan.slurm.SlurmConfigurator;
import io.topoplan.slurm.SlurmOptions;
import io.topoplan.slurm.SocketLayout;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Fixes that come from {@code topoplan slurm}: its command, or the lines that it would write. */
public final class Regeneration {
  private Regeneration() {}

  /** Returns the command that fits new files to the audited ones, with further options. */
  public static String command(SlurmSite site, String... options) {
    List<String> words = Lists.newArrayList("topoplan slurm --slurm-conf /etc/slurm/slurm.conf");
    site.version().ifPresent(version -> words.add("--slurm-version " + version));
    Collections.addAll(words, options);
    return String.join(" ", words) + " --out conf/";
  }

  /**
   * Returns the GPUs' lines for gres.conf, in the sockets and the type of the existing lines, or
   * none if the sources do not allow that.
   */
  public static List<String> gresLines(ConfiguredNode node, SlurmSite site) {
    Topology hardware = node.hardware().orElse(null);
    List<Optional<String>> types =
        node.gpuLines().stream().map(line -> line.line().get("Type")).distinct().toList();
    if (hardware == null || types.size() != 1) {
      return List.of();
    }
    boolean numaSockets =
        node.layoutOfCores().map(SocketLayout::sockets).orElse(0)
            > node.realLayout().map(SocketLayout::sockets).orElse(Integer.MAX_VALUE);
    try {
      SlurmOptions options =
          SlurmOptions.builder()
              .version(site.version().orElse(null))
              .layout(node.realLayout().isPresent() ? null : node.layout().orElse(null))
              .assumeMinors(true)
              .gpuType(types.get(0).orElse(null))
              .numaAsSocket(numaSockets ? SlurmOptions.When.ALWAYS : SlurmOptions.When.NEVER)
              .build();
      List<String> lines =
          Objects.requireNonNull(
                  SlurmConfigurator.of(options)
                      .add(node.hosts(), hardware.toBuilder().hostName(null).build())
                      .generate()
                      .files()
                      .get("gres.conf"))
              .lines()
              .filter(line -> line.matches("(NodeName=\\S+ )?Name=gpu .*"))
              .map(line -> types.get(0).isPresent() ? line : line.replaceFirst(" Type=\\S+", ""))
              .toList();
      return lines.size() == node.listedCount() ? lines : List.of();
    } catch (InputException | UsageException unfit) {
      return List.of();
    }
  }
}
