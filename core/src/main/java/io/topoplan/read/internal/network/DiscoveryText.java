package io.topoplan.read.internal.network;

import static io.topoplan.input.UsageException.checkUsage;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Enums;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.CleanLines;
import io.topoplan.internal.SafeText;
import io.topoplan.model.Cabling;
import io.topoplan.model.Cabling.Rate;
import io.topoplan.model.Cabling.Speed;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the lines of {@code ibnetdiscover}, {@code ibnetdiscover -p}, {@code iblinkinfo} and {@code
 * iblinkinfo -l}. Each of them lists a cable once from either end; {@link CableEnds} pairs those.
 */
public final class DiscoveryText {
  /** A description has at most 64 characters, or a few more from a map of node names. */
  private static final int LONGEST_LINE = 1_000;

  private static final String GUID = "0x(\\p{XDigit}{1,16})";
  private static final String NODE_ID = "\"[SHR]-(\\p{XDigit}{16})\"";
  private static final String PORT =
      "\\[(\\d{1,3})](?:\\[ext \\d++])?(?:\\((\\p{XDigit}{1,16})\\))?";

  /** A port in iblinkinfo, after its LID. The brackets hold its number on a director's front. */
  private static final String LID_AND_PORT = "(\\d{1,5})\\s++(\\d{1,3})\\[[\\s\\d]*+]";

  private static final Pattern NODE =
      pattern("(Switch|Ca|Hca|Rt)\\s++\\d++\\s++" + NODE_ID + "\\s++# \"(.*)\".*");
  private static final Pattern NODE_PORT =
      pattern(
          PORT
              + "\\s*+"
              + NODE_ID
              + PORT
              + "\\s*+#.*\\s(\\d{1,2}|\\?{1,3})x(\\w{3,5}|\\?{3})(?:\\s[^\"]*)?");
  private static final Pattern LISTED_PORT =
      pattern(
          "(SW|CA|RT)\\s++\\d++\\s++(\\d{1,3}) "
              + GUID
              + " (\\d{1,2}|\\?{1,3})x (\\S++)\\s++"
              + "(?:'(.*)'|- \\w\\w\\s++\\d++\\s++(\\d{1,3}) "
              + GUID
              + " \\( '(.*?)' - '.*' \\))");
  private static final Pattern HEADING =
      pattern("Switch:? " + GUID + " ?(.*):|(?:CA|Router): ?(.*):");
  private static final Pattern LINK =
      pattern(
          "(?:"
              + GUID
              + "\\s++)?(?:\"(.*?)\"\\s++)?"
              + LID_AND_PORT
              + " ==\\(([^>]*)\\)==>\\s*+"
              + "(?:(?:"
              + GUID
              + "\\s++)?"
              + LID_AND_PORT
              + "|\\[\\s*+]) \"(.*)\" ?\\(.*\\)");
  private static final Pattern LANES =
      Pattern.compile("\\s*+(\\d{1,2})X\\s++([\\d.]++) Gbps( \\(FDR10\\))?");

  /** The start of a line that must be one of the above. */
  private static final Pattern MEANT =
      pattern(
          "\\[\\d++]|(?:Switch|Ca|Hca|Rt)\\s++\\d++\\s++\"|(?:SW|CA|RT)\\s++\\d++\\s++\\d++"
              + " 0x|Switch:? 0x|CA: |.*?(?:\\)==>|] ==\\(|' \\)$)");

  private static final Pattern PRELUDE =
      pattern("DR path slid|# Topology file:|(?:vendid|caguid|switchguid)=0x");

  /** iblinkinfo gives a lane's signalling rate. */
  private static final Map<String, Speed> SPEEDS =
      Map.of(
          "2.5",
          Speed.SDR,
          "5.0",
          Speed.DDR,
          "10.0",
          Speed.QDR,
          "14.0625",
          Speed.FDR,
          "25.78125",
          Speed.EDR,
          "53.125",
          Speed.HDR,
          "106.25",
          Speed.NDR,
          "212.5",
          Speed.XDR);

  private final CableEnds ends;
  private int number;

  /** The node whose ports follow. iblinkinfo gives an adapter's description before its GUID. */
  private CableEnds.@Nullable Node node;

  private @Nullable String adapter;

  /**
   * The last line of {@code ibnetdiscover -p}, which lists ports downwards, if more must follow it.
   */
  private int countsDownFrom;

  private DiscoveryText(String source) {
    ends = new CableEnds(source);
  }

  private static Pattern pattern(String regex) {
    return Pattern.compile(regex, Pattern.DOTALL);
  }

  public static boolean isStartOfOne(InputStream start) throws IOException {
    List<String> lines = new ArrayList<>();
    CleanLines.forEach(start, LONGEST_LINE, (line, unused) -> lines.add(line.strip()));
    return lines.stream()
        .anyMatch(
            line ->
                PRELUDE.matcher(line).lookingAt()
                    || Stream.of(NODE, NODE_PORT, LISTED_PORT, LINK)
                        .anyMatch(form -> form.matcher(line).matches()));
  }

  public static Cabling read(String source, InputStream plain) throws IOException, InputException {
    DiscoveryText text = new DiscoveryText(source);
    try {
      CleanLines.forEach(plain, LONGEST_LINE, text::take);
    } catch (UsageException e) {
      throw new InputException(source, text.number, String.valueOf(e.getMessage()));
    }
    if (text.countsDownFrom > 0) {
      throw new InputException(
          source, text.countsDownFrom, "the text ends before this switch's port 1; it is cut off");
    }
    return text.ends.finish();
  }

  private void take(String raw, long lineNumber) {
    number = Ints.saturatedCast(lineNumber);
    String line = raw.strip();
    if (line.isEmpty() || line.startsWith("#")) {
      return;
    }
    boolean read =
        switch (line.charAt(0)) {
          case '[' -> reads(line, NODE_PORT, this::nodePort);
          case 'S', 'C', 'H', 'R' ->
              reads(line, NODE, this::node)
                  || reads(line, LISTED_PORT, this::listedPort)
                  || reads(line, HEADING, this::heading);
          default -> line.contains("==(") && reads(line, LINK, this::link);
        };
    checkUsage(
        read || !MEANT.matcher(line).lookingAt(),
        "the line is cut off or damaged: %s",
        read ? "" : SafeText.quote(line));
  }

  private static boolean reads(String line, Pattern form, Consumer<Matcher> reader) {
    Matcher fields = form.matcher(line);
    boolean matches = fields.matches();
    if (matches) {
      reader.accept(fields);
    }
    return matches;
  }

  private void node(Matcher fields) {
    node = ends.node(guid(fields.group(2)), fields.group(3), number);
    node.isSwitch = fields.group(1).equals("Switch");
  }

  private CableEnds.Node current() {
    checkUsage(node != null, "no line above says whose port this is; the start is cut off");
    return requireNonNull(node);
  }

  private void nodePort(Matcher fields) {
    CableEnds.Node own = current();
    ends.add(
        own,
        fields.group(2) == null ? own.guid : guid(fields.group(2)),
        new CableEnds.End(own.guid, Integer.parseInt(fields.group(1))),
        new CableEnds.End(guid(fields.group(3)), Integer.parseInt(fields.group(4))),
        rate(fields.group(6), fields.group(7)),
        number);
  }

  private void listedPort(Matcher fields) {
    boolean linked = fields.group(6) == null;
    CableEnds.Node own = ends.node(guid(fields.group(3)), fields.group(linked ? 9 : 6), number);
    own.isSwitch = fields.group(1).equals("SW");
    int port = Integer.parseInt(fields.group(2));
    countsDownFrom = own.isSwitch && own.lastPort == port + 1 && port > 1 ? number : 0;
    own.lastPort = port;
    if (linked) {
      ends.add(
          own,
          own.guid,
          new CableEnds.End(own.guid, port),
          new CableEnds.End(guid(fields.group(8)), Integer.parseInt(fields.group(7))),
          rate(fields.group(4), fields.group(5)),
          number);
    }
  }

  private void heading(Matcher fields) {
    adapter = fields.group(3);
    node = adapter == null ? ends.node(guid(fields.group(1)), fields.group(2), number) : null;
    if (node != null) {
      node.isSwitch = true;
    }
  }

  private void link(Matcher fields) {
    String description = fields.group(2) != null ? fields.group(2) : adapter;
    CableEnds.Node own =
        fields.group(1) == null || description == null
            ? current()
            : ends.node(guid(fields.group(1)), description, number);
    int port = Integer.parseInt(fields.group(4));
    // With -l nothing says what a node is, but only a switch has one GUID for several ports.
    own.isSwitch |= own.lastPort != 0 && own.lastPort != port;
    own.lastPort = port;
    if (fields.group(7) == null) {
      return;
    }
    boolean byGuid = fields.group(6) != null;
    Matcher lanes = LANES.matcher(fields.group(5));
    ends.add(
        own,
        own.guid,
        new CableEnds.End(byGuid ? own.guid : ends.address(fields.group(3), own.description), port),
        new CableEnds.End(
            byGuid ? guid(fields.group(6)) : ends.address(fields.group(7), fields.group(9)),
            Integer.parseInt(fields.group(8))),
        lanes.lookingAt()
            ? rate(
                lanes.group(1),
                lanes.group(3) != null ? "FDR10" : String.valueOf(SPEEDS.get(lanes.group(2))))
            : Optional.empty(),
        number);
  }

  private static long guid(String digits) {
    return Long.parseUnsignedLong(digits, 16);
  }

  /** A tool that is older than a link does not know its rate. */
  private static Optional<Rate> rate(String lanes, String speed) {
    return Optional.ofNullable(Ints.tryParse(lanes))
        .flatMap(
            width ->
                Enums.getIfPresent(Speed.class, speed)
                    .toJavaUtil()
                    .map(known -> new Rate(width, known)));
  }
}
