package io.topoplan.render.text;

import com.google.common.base.Joiner;
import com.google.common.collect.Iterables;
import io.topoplan.model.Assumption;
import io.topoplan.model.CpuSet;
import io.topoplan.model.Link;
import io.topoplan.model.PcieLink;
import io.topoplan.plan.Plan;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The words that the text reports and the pictures share. */
public final class Labels {
  private Labels() {}

  public static String text(Optional<?> value) {
    return value.map(Object::toString).orElse("");
  }

  public static String decimal(double value) {
    return BigDecimal.valueOf(value)
        .setScale(2, RoundingMode.HALF_UP)
        .stripTrailingZeros()
        .toPlainString();
  }

  /** Shortens a long list for reading, as in {@code 0,2,4,...,126}. */
  public static String brief(CpuSet cpus) {
    List<CpuSet> ranges = cpus.ranges();
    if (ranges.size() <= 6) {
      return cpus.toString();
    }
    return Joiner.on(",").join(ranges.subList(0, 3)) + ",...," + Iterables.getLast(ranges);
  }

  public static String fabric(Link link) {
    return link.kind() == Link.Kind.NVLINK
        ? "NV" + link.count()
        : link.kind() + (link.count() > 1 ? " x" + link.count() : "");
  }

  static String pcie(PcieLink link) {
    String degraded = link.activeLanes() < link.lanes() ? " of x" + link.lanes() : "";
    return "gen" + link.generation() + " x" + link.activeLanes() + degraded;
  }

  /** Formats a fraction as a percentage. It rounds down, so that 100% means all. */
  static String percent(double share) {
    return decimal(Math.floor(share * 1000 + 1e-9) / 10) + "%";
  }

  /** Groups the assumptions under a heading for each command that would settle them. */
  static Map<String, List<String>> assumptions(List<Assumption> assumptions) {
    Map<String, List<String>> sections = new LinkedHashMap<>();
    for (Assumption each : assumptions) {
      String until =
          each.settledBy().isEmpty()
              ? ""
              : " until you add the output of `" + each.settledBy() + "`";
      sections
          .computeIfAbsent("Assumed or unknown" + until, unused -> new ArrayList<>())
          .add(each.text());
    }
    return sections;
  }

  static List<String> compromises(Plan plan) {
    return plan.compromises().stream().map(each -> each.rule() + ": " + each.text()).toList();
  }
}
