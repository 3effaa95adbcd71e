package io.topoplan.render.svg;

import io.topoplan.model.PathClass;
import java.util.List;

/** The colours and line widths of the pictures. */
public final class Palette {
  static final String INK = "#1f2933";
  static final String FAINT_INK = "#616e7c";
  public static final String LINE = "#9aa5b1";
  static final String PAPER = "#ffffff";
  static final String PACKAGE = "#f0f2f5";
  public static final String NUMA = "#e3ecf7";
  static final String IDLE_CORE = "#b8c7da";
  static final String SWITCH = "#f8f9fb";
  public static final String GPU = "#dff2d8";
  public static final String NIC = "#fff1cc";
  static final String UNUSED = "#f0f2f5";
  public static final String FABRIC = "#1d7a46";
  static final String BOTTLENECK = "#d92d20";
  static final String THIN_FABRIC = "#6fbf8e";

  /** Light enough for dark text. They repeat, and the rank's number settles any doubt. */
  private static final List<String> RANKS =
      List.of(
          "#f4a261", "#5fb0f0", "#c792ea", "#f28ba8", "#4fd1c5", "#e9c93a", "#9ccc65", "#c9a58a");

  private Palette() {}

  public static String rank(int rank) {
    return RANKS.get(rank % RANKS.size());
  }

  /** Returns a light colour that runs from red at 0 through green to violet at 1. */
  static String shade(double fraction) {
    return "hsl(" + Math.round(290 * fraction) + ", 70%, 76%)";
  }

  public static double strokeWidth(int links) {
    return Math.min(9, 1.5 * Math.pow(links, links <= 2 ? 1.2 : 0.7) + (links > 2 ? 0.8 : 0));
  }

  /** Returns a path's colour: green for the fabric, and for PCIe from blue (near) to white. */
  static String path(PathClass pathClass, boolean widest) {
    return switch (pathClass) {
      case NVLINK, XGMI, SIO, HCCS, VENDOR_LINK -> widest ? "#4caf78" : "#a5dab9";
      case PIX -> "#6aa9e9";
      case PXB -> "#96c2f0";
      case PHB -> "#bfdaf6";
      case NODE -> "#dfecfa";
      case SYS -> "#f3f4f6";
      case UNKNOWN -> PAPER;
    };
  }
}
