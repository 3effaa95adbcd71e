package io.topoplan.plan.internal.mapping;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.common.base.Splitter;
import io.topoplan.internal.Plurals;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Megatron's process groups as traffic. Dense layers lay a grid of tp, cp, dp and pp over the
 * ranks. Expert layers lay a second over the same ranks, with ep and no cp, so ep adds no ranks.
 */
final class MegatronGrid {
  private static final List<String> DEFAULT_ORDER = List.of("tp", "cp", "ep", "dp", "pp");

  // These only rank the kinds of traffic. Real volumes depend on the model; a CSV can give them.
  private static final int TENSOR = 100;
  private static final int CONTEXT = 30;
  private static final int DATA = 10;
  private static final int PIPELINE = 3;

  /** What one rank exchanges with all the other experts of its group. */
  private static final int EXPERT = 60;

  private final String spec;
  private final Map<String, Integer> sizes = new HashMap<>();
  private final Set<String> order = new LinkedHashSet<>();

  MegatronGrid(String spec) {
    this.spec = spec;
    for (String item : Splitter.on(',').omitEmptyStrings().split(spec)) {
      if (item.startsWith("order=")) {
        List<String> axes = Splitter.on('-').splitToList(item.substring("order=".length()));
        checkUsage(
            DEFAULT_ORDER.containsAll(axes) && order.addAll(axes) && order.size() == axes.size(),
            "'%s' must name each of tp, cp, ep, dp and pp at most once",
            item);
      } else {
        checkUsage(
            item.matches("(tp|cp|ep|dp|pp)=[1-9]\\d{0,8}"),
            "'%s' in the pattern is not tp, cp, ep, dp or pp with a positive number, nor order=",
            item);
        checkUsage(
            sizes.put(item.substring(0, 2), Integer.valueOf(item.substring(3))) == null,
            "the pattern gives %s twice",
            item.substring(0, 2));
      }
    }
    if (order.isEmpty()) {
      order.addAll(DEFAULT_ORDER);
    }
  }

  TrafficModel traffic() {
    int ranks = Patterns.ranks(spec, Stream.of("tp", "cp", "dp", "pp").mapToInt(this::size));
    return sizes.containsKey("dp")
        ? new TrafficModel(
            spec,
            ranks,
            jobRanks -> graph(Patterns.checkRanks(spec, ranks, jobRanks)),
            size("tp"),
            this::tensorStride,
            this::isOneGroup)
        : new TrafficModel(
            spec, null, this::graph, size("tp"), this::tensorStride, this::isOneGroup);
  }

  private int tensorStride(int ranks) {
    return stride(grid(ranks, "cp"), "tp");
  }

  private boolean isOneGroup(int ranks) {
    int model = size("tp") * size("cp");
    return size("pp") == 1
        && size("ep") == 1
        && (model == 1 || (model == ranks && Math.max(size("tp"), size("cp")) == ranks));
  }

  private int size(String axis) {
    return sizes.getOrDefault(axis, 1);
  }

  private TrafficGraph graph(int ranks) {
    Flows flows = new Flows();
    Map<String, Integer> dense = grid(ranks, "cp");
    Map.of("tp", TENSOR, "cp", CONTEXT, "dp", DATA, "pp", PIPELINE).entrySet().stream()
        .sorted(Map.Entry.comparingByKey())
        .forEach(axis -> addLines(flows, ranks, dense, axis.getKey(), axis.getValue()));
    int experts = size("ep");
    if (experts > 1) {
      Map<String, Integer> expert = grid(ranks, "ep");
      addLines(flows, ranks, expert, "dp", DATA);
      int stride = stride(expert, "ep");
      for (int rank = 0; rank < ranks; rank++) {
        for (int later = 1; rank / stride % experts + later < experts; later++) {
          flows.add(rank, rank + later * stride, Math.max(1, EXPERT / (experts - 1)));
        }
      }
    }
    return flows.graph(ranks);
  }

  /** Returns the sizes of the grid that has tp, pp and this axis, where dp takes the rest. */
  private Map<String, Integer> grid(int ranks, String third) {
    int model = Patterns.ranks(spec, Stream.of("tp", third, "pp").mapToInt(this::size));
    checkUsage(
        ranks % model == 0,
        "the job has %s, which is not a multiple of tp x %s x pp, or %s",
        Plurals.count(ranks, "rank"),
        third,
        model);
    Map<String, Integer> grid =
        Map.of("tp", size("tp"), third, size(third), "pp", size("pp"), "dp", ranks / model);
    DEFAULT_ORDER.forEach(
        axis ->
            checkUsage(
                order.contains(axis) || grid.getOrDefault(axis, 1) == 1,
                "the pattern's order lacks %s",
                axis));
    return grid;
  }

  private int stride(Map<String, Integer> grid, String axis) {
    return order.stream()
        .takeWhile(faster -> !faster.equals(axis))
        .mapToInt(faster -> grid.getOrDefault(faster, 1))
        .reduce(1, (a, b) -> a * b);
  }

  private void addLines(
      Flows flows, int ranks, Map<String, Integer> grid, String axis, int amount) {
    Patterns.addLines(
        flows, ranks, stride(grid, axis), grid.getOrDefault(axis, 1), !axis.equals("pp"), amount);
  }
}
