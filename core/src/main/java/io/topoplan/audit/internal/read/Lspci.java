package io.topoplan.audit.internal.read;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import io.topoplan.input.InputException;
import io.topoplan.input.internal.Text;
import io.topoplan.input.internal.TextLine;
import io.topoplan.model.PciAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The bridges, GPUs and NICs in the output of {@code lspci -vvv}. */
public final class Lspci {
  private static final Pattern HEAD =
      Pattern.compile("((?:\\p{XDigit}{4,8}:)?\\p{XDigit}{2}:[01]\\p{XDigit}\\.[0-7]) (.*)");
  private static final Pattern BUSES =
      Pattern.compile("secondary=(\\p{XDigit}{2}), subordinate=(\\p{XDigit}{2})");
  private static final Pattern GPU =
      Pattern.compile(
          "(?:3D controller|VGA compatible|Display controller|Processing accel).*(?:NVIDIA|AMD)");
  private static final Pattern NIC =
      Pattern.compile(
          "Infiniband controller|(?:Ethernet|Network) controller.*(?:Mellanox|NetXtreme-E)");
  private static final Pattern HYPERVISOR =
      Pattern.compile("QEMU|Red Hat|Virtio|VMware|Hyper-V|Xen|440FX");

  /** One function on the bus. */
  public static final class Device {
    public final PciAddress address;
    public final boolean gpu;
    public final boolean nic;
    public boolean switchPort;

    /** The line that shows requests being sent up to the CPU, or nothing. */
    public String redirects = "";

    private int firstBus = 1;
    private int lastBus;

    private Device(PciAddress address, String description) {
      this.address = address;
      this.gpu = GPU.matcher(description).lookingAt();
      this.nic = NIC.matcher(description).lookingAt();
    }

    public boolean isAbove(Device other) {
      return address.domain() == other.address.domain()
          && other.address.bus() >= firstBus
          && other.address.bus() <= lastBus;
    }
  }

  public final List<Device> devices = new ArrayList<>();
  public boolean virtual;

  /** Whether it was run as root and verbosely, so that silence on ACS means none. */
  public boolean showsCapabilities;

  public Lspci(Text text) throws InputException {
    text.checkOneHost(line -> HEAD.matcher(line.text()).matches());
    for (TextLine raw : text.lines()) {
      String line =
          Ascii.truncate(CharMatcher.whitespace().trimAndCollapseFrom(raw.text(), ' '), 300, "");
      Matcher head = HEAD.matcher(line);
      Matcher buses = BUSES.matcher(line);
      Device last = devices.isEmpty() ? null : devices.get(devices.size() - 1);
      if (head.matches()) {
        devices.add(
            new Device(
                PciAddress.parse(
                    head.group(1).length() > 7 ? head.group(1) : "0000:" + head.group(1)),
                head.group(2)));
        virtual |= HYPERVISOR.matcher(line).find();
      } else if (last != null && buses.find()) {
        last.firstBus = Integer.parseInt(buses.group(1), 16);
        last.lastBus = Integer.parseInt(buses.group(2), 16);
      } else if (last != null && line.contains("ACSCtl:") && line.contains("ReqRedir+")) {
        last.redirects = text.source() + ":" + raw.number() + ": " + last.address + " " + line;
      } else if (last != null) {
        last.switchPort |= line.contains("stream Port");
      }
      showsCapabilities |=
          line.contains("ACSCtl:") || line.contains("stream Port") || line.contains("] Express");
    }
  }
}
