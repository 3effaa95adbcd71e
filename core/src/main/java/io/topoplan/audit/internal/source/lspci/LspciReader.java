package io.topoplan.audit.internal.source.lspci;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import io.topoplan.audit.internal.facts.PciListing;
import io.topoplan.input.InputException;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import io.topoplan.model.PciAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the output of {@code lspci -vvv} into a {@link PciListing}. */
public final class LspciReader {
  private static final Pattern HEAD =
      Pattern.compile("((?:\\p{XDigit}{4,8}:)?\\p{XDigit}{2}:[01]\\p{XDigit}\\.[0-7]) (.*)");
  private static final Pattern BUSES =
      Pattern.compile("secondary=(\\p{XDigit}{2}), subordinate=(\\p{XDigit}{2})");
  private static final Pattern GPU =
      Pattern.compile(
          "(?:3D controller|VGA compatible|Display controller|Processing accel).*(?:NVIDIA|AMD)");
  private static final Pattern NIC =
      Pattern.compile(
          "Infiniband controller|(?:Ethernet|Network)"
              + " controller.*(?:Mellanox|ConnectX|BlueField|NetXtreme-E|BCM57[4-6]\\d\\d|Pensando|E8[13]0|Elastic"
              + " Fabric|Cassini|Slingshot|Omni-Path|FastLinQ|Chelsio)");
  private static final Pattern HYPERVISOR =
      Pattern.compile("QEMU|Red Hat|Virtio|VMware|Hyper-V|Xen|440FX");

  private LspciReader() {}

  public static PciListing read(Text text) throws InputException {
    text.checkOneHost(line -> HEAD.matcher(line.text()).matches());
    List<List<SourceLine>> sections = new ArrayList<>();
    boolean virtual = false;
    boolean showsCapabilities = false;
    for (TextLine raw : text.lines()) {
      String line =
          Ascii.truncate(CharMatcher.whitespace().trimAndCollapseFrom(raw.text(), ' '), 300, "");
      if (HEAD.matcher(line).matches()) {
        sections.add(new ArrayList<>());
        virtual |= HYPERVISOR.matcher(line).find();
      }
      if (!sections.isEmpty()) {
        sections.get(sections.size() - 1).add(new SourceLine(text.source(), raw.number(), line));
      }
      showsCapabilities |=
          line.contains("ACSCtl:") || line.contains("stream Port") || line.contains("] Express");
    }
    return new PciListing(
        sections.stream().map(LspciReader::device).toList(), virtual, showsCapabilities);
  }

  /** Reads one device from its heading and the lines under it. */
  private static PciListing.Device device(List<SourceLine> lines) {
    List<String> head = Splitter.on(' ').limit(2).splitToList(lines.get(0).text());
    PciAddress address = PciAddress.parse((head.get(0).length() > 7 ? "" : "0000:") + head.get(0));
    Optional<PciListing.Buses> below = Optional.empty();
    Optional<SourceLine> redirect = Optional.empty();
    boolean switchPort = false;
    for (SourceLine line : lines.subList(1, lines.size())) {
      Matcher buses = BUSES.matcher(line.text());
      if (buses.find()) {
        int first = Integer.parseInt(buses.group(1), 16);
        below = Optional.of(new PciListing.Buses(first, Integer.parseInt(buses.group(2), 16)));
      } else if (line.text().contains("ACSCtl:") && line.text().contains("ReqRedir+")) {
        redirect =
            Optional.of(new SourceLine(line.source(), line.number(), address + " " + line.text()));
      } else {
        switchPort |= line.text().contains("stream Port");
      }
    }
    boolean gpu = GPU.matcher(head.get(1)).lookingAt();
    boolean nic = NIC.matcher(head.get(1)).lookingAt();
    return new PciListing.Device(address, gpu, nic, switchPort, below, redirect);
  }
}
