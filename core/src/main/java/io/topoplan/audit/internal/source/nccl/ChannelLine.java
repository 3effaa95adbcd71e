package io.topoplan.audit.internal.source.nccl;

import com.google.common.primitives.Ints;
import org.jspecify.annotations.Nullable;

/**
 * A line such as {@code Channel 00/0 : 3[1] -> 0[0] [receive] via NET/IB/0}. Large logs have little
 * else, so it is taken apart without a regular expression.
 *
 * @param fromGpu a bus id or an index; empty if the line has none
 */
record ChannelLine(int from, String fromGpu, int to, String toGpu, boolean receives, String via) {
  private static final int MAX_LABEL = 12;

  static @Nullable ChannelLine parse(String text) {
    int colon = text.indexOf(": ");
    int arrow = text.indexOf(" -> ", colon);
    int via = text.indexOf(" via ", arrow);
    if (colon < 0 || arrow < colon + 2 || via < arrow + 4) {
      return null;
    }
    int end = text.indexOf(' ', arrow + 4);
    String from = text.substring(colon + 2, arrow);
    String to = text.substring(arrow + 4, end);
    Integer fromRank = rank(from);
    Integer toRank = rank(to);
    return fromRank == null || toRank == null
        ? null
        : new ChannelLine(
            fromRank,
            gpu(from),
            toRank,
            gpu(to),
            text.startsWith(" [receive]", end),
            text.substring(via + 5));
  }

  private static @Nullable Integer rank(String end) {
    int open = end.indexOf('[');
    Integer rank = Ints.tryParse(open < 0 ? end : end.substring(0, open));
    return rank != null && rank >= 0 ? rank : null;
  }

  private static String gpu(String end) {
    int open = end.indexOf('[');
    return open >= 0 && end.endsWith("]") && end.length() - open - 2 <= MAX_LABEL
        ? end.substring(open + 1, end.length() - 1)
        : "";
  }
}
