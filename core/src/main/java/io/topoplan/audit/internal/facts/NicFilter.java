package io.topoplan.audit.internal.facts;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.primitives.Ints;
import io.topoplan.internal.ShellWords;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.PathClass;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.LinkRates;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The NICs that a value of {@code NCCL_IB_HCA} selects, and helpers to compare NICs. */
public final class NicFilter {
  /** A device name or prefix, with a port unless all ports are meant. */
  public record Entry(String name, Optional<Integer> port) {}

  public final boolean excludes;
  public final boolean exact;
  public final List<Entry> entries;

  public NicFilter(String value) {
    this.excludes = value.startsWith("^");
    this.exact = value.startsWith("=", excludes ? 1 : 0);
    this.entries =
        Splitter.on(',')
            .omitEmptyStrings()
            .splitToStream(CharMatcher.anyOf("^=").trimLeadingFrom(value))
            .map(NicFilter::entry)
            .toList();
  }

  private static Entry entry(String text) {
    List<String> parts = Splitter.on(':').splitToList(text + ":");
    Optional<Integer> port = Optional.ofNullable(Ints.tryParse(parts.get(1)));
    return new Entry(parts.get(0), port.filter(number -> number >= 0));
  }

  public boolean takes(String name, int port) {
    boolean listed =
        entries.stream()
            .filter(entry -> entry.port().orElse(port) == port)
            .anyMatch(entry -> exact ? name.equals(entry.name()) : name.startsWith(entry.name()));
    return entries.isEmpty() || listed != excludes;
  }

  public boolean takes(Nic nic) {
    return nic.ports().isEmpty()
        ? takes(nic.label(), 1)
        : nic.ports().stream().anyMatch(port -> takes(port.device(), port.number()));
  }

  /** Returns the best {@link LinkRates#nicTier} among the known paths from a GPU to some NICs. */
  public static Optional<Integer> bestTier(Topology node, GpuId gpu, List<Nic> nics) {
    return nics.stream()
        .map(nic -> node.path(gpu, nic.id()).pathClass())
        .filter(pathClass -> pathClass != PathClass.UNKNOWN)
        .map(LinkRates::nicTier)
        .min(Integer::compare);
  }

  /** Returns the NICs that could replace these: those that are up, on the same link layer. */
  public static List<Nic> alternatives(Topology node, List<Nic> used) {
    Set<Port.LinkLayer> layers = used.stream().flatMap(NicFilter::layers).collect(toSet());
    return node.jobNics().stream()
        .filter(nic -> layers.isEmpty() || layers(nic).allMatch(layers::contains))
        .toList();
  }

  private static Stream<Port.LinkLayer> layers(Nic nic) {
    return nic.ports().stream().flatMap(port -> port.linkLayer().stream());
  }

  /** Returns the shell line that makes NCCL use exactly these ports. */
  public static String exactList(Stream<String> ports) {
    return "export NCCL_IB_HCA="
        + ShellWords.quote(ports.distinct().collect(joining(",", "=", "")));
  }
}
