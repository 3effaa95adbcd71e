package io.topoplan.read.internal.sysfs;

import io.topoplan.input.InputException;
import io.topoplan.model.Port;
import io.topoplan.model.Port.LinkLayer;
import io.topoplan.read.internal.facts.DeviceFacts;
import io.topoplan.read.internal.tree.FileTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads a NIC's names and ports from the RDMA devices and network interfaces in its folder. */
final class SysfsPorts {
  private static final Pattern RATE = Pattern.compile("^(\\d{1,6}(?:\\.\\d+)?) Gb/sec");

  /** udev can name an interface after its MAC address, which a capture must not hold. */
  private static final Pattern NAMED_BY_ADDRESS = Pattern.compile("(en|wl|ww|ib)x\\p{XDigit}{12,}");

  /** In switchdev mode, a device has a further port for each function that it could ever have. */
  private static final int MAX_PORTS = 4;

  private static final int ARPHRD_INFINIBAND = 32;

  /**
   * The product data of the adapter through which an HGX B200's fabric manager reaches its
   * NVSwitches.
   */
  static final String MANAGES_SWITCHES = "SMDL=SW_MNG";

  private SysfsPorts() {}

  static void read(Sysfs sysfs, String folder, DeviceFacts nic) throws InputException {
    FileTree tree = sysfs.tree();
    nic.virtualFunction = tree.exists(folder + "/physfn");
    // A multi-plane adapter also has a device for subnet management, which carries no traffic.
    for (String name : tree.list(folder + "/infiniband")) {
      String device = folder + "/infiniband/" + name;
      if (!name.startsWith("smi") && tree.exists(device)) {
        nic.names.add(name);
        for (int port : sysfs.numbered(device + "/ports", "", Integer.MAX_VALUE)) {
          if (port <= MAX_PORTS) {
            readRdmaPort(sysfs, device + "/ports/" + port, name, port, nic);
          }
        }
      }
    }
    boolean verbs = !nic.names.isEmpty();
    // Product data is slow to read, and that adapter has four functions.
    nic.managesSwitches =
        verbs
            && !nic.virtualFunction
            && tree.exists(folder.replaceFirst("\\d$", "3"))
            && tree.textOrEmpty(folder + "/vpd").contains(MANAGES_SWITCHES);
    nic.rdma = verbs || tree.exists(folder + "/cxi");
    for (String device : interfaces(tree, folder)) {
      nic.names.add(FileTree.name(device));
      if (!verbs) {
        nic.ports.add(interfacePort(sysfs, device));
      }
      String master =
          tree.exists(device + "/bonding_slave") ? tree.resolve(device + "/master") : null;
      nic.bond = master != null ? FileTree.name(master) : nic.bond;
    }
  }

  private static List<String> interfaces(FileTree tree, String folder) {
    List<String> holders = new ArrayList<>(List.of(folder + "/net"));
    tree.list(folder).stream()
        .filter(name -> name.startsWith("virtio"))
        .forEach(name -> holders.add(folder + "/" + name + "/net"));
    List<String> interfaces = new ArrayList<>();
    for (String holder : holders) {
      tree.list(holder).stream()
          .filter(NAMED_BY_ADDRESS.asMatchPredicate().negate())
          .forEach(name -> interfaces.add(holder + "/" + name));
    }
    return interfaces.stream().filter(tree::exists).toList();
  }

  /** On Ethernet a GID is made of the MAC address, and is not read. */
  private static void readRdmaPort(
      Sysfs sysfs, String folder, String device, int number, DeviceFacts nic) {
    Port port = rdmaPort(sysfs, folder, device, number);
    nic.ports.add(port);
    if (port.linkLayer().equals(Optional.of(LinkLayer.INFINIBAND))) {
      nic.addGid(sysfs.tree().textOrEmpty(folder + "/gids/0"), device);
    }
  }

  private static Port rdmaPort(Sysfs sysfs, String folder, String device, int number) {
    return Port.of(
        device,
        number,
        Optional.ofNullable(sysfs.tree().text(folder + "/link_layer"))
            .filter(layer -> !layer.equals("Unknown"))
            .map(layer -> layer.equals("Ethernet") ? LinkLayer.ETHERNET : LinkLayer.INFINIBAND),
        Optional.ofNullable(sysfs.tree().text(folder + "/state"))
            .map(state -> state.contains("ACTIVE")),
        Optional.ofNullable(sysfs.find(folder + "/rate", RATE)).map(Double::valueOf));
  }

  private static Port interfacePort(Sysfs sysfs, String folder) {
    return Port.of(
        FileTree.name(folder),
        1,
        Optional.ofNullable(sysfs.number(folder + "/type"))
            .map(type -> type == ARPHRD_INFINIBAND ? LinkLayer.INFINIBAND : LinkLayer.ETHERNET),
        Optional.ofNullable(sysfs.tree().text(folder + "/operstate"))
            .filter(state -> !state.equals("unknown"))
            .map("up"::equals),
        Optional.ofNullable(sysfs.number(folder + "/speed"))
            .filter(megabits -> megabits > 0)
            .map(megabits -> megabits / 1000.0));
  }
}
