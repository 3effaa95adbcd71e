package io.topoplan.audit.internal.rules.node;

import com.google.common.collect.Streams;
import io.topoplan.audit.Level;
import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.facts.Hardware;
import io.topoplan.audit.internal.facts.Subject;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;
import io.topoplan.internal.Plurals;
import io.topoplan.internal.Spelling;
import io.topoplan.model.Device;
import io.topoplan.model.Gpu;
import io.topoplan.model.Nic;
import io.topoplan.model.Port;
import io.topoplan.model.Topology;
import io.topoplan.model.internal.DeviceNumbers;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Compares a node with itself when it was healthy. */
public final class BaselineRules {
  /** Less than a DIMM of thirty-two, and more than kernels differ by. */
  private static final double LOST_MEMORY = 0.025;

  private final Topology before;
  private final Topology now;
  private final Verdict verdict;

  private BaselineRules(Topology before, Topology now, Verdict verdict) {
    this.before = before;
    this.now = now;
    this.verdict = verdict;
  }

  /** Finds GPUs, NICs, ports, CPUs and memory that the baseline had. */
  public static void hardwareMissing(Evidence evidence, Verdict verdict) {
    Topology before = evidence.baseline().orElse(null);
    Topology now = evidence.hardware().node().filter(Hardware::showsAllGpus).orElse(null);
    if (before != null && now != null && verdict.checks(true)) {
      BaselineRules rule = new BaselineRules(before, now, verdict);
      rule.compareGpus();
      rule.compareNics();
      rule.compareCpusAndMemory();
    }
  }

  private void fire(Level level, String text, String command, String quote) {
    verdict
        .fire(
            level,
            text,
            Fix.of(
                "Drain the node, and see what the kernel says of it. If the change was meant,"
                    + " capture a new baseline.",
                command))
        .of(now.hostName().map(Subject::host))
        .quoting(quote);
  }

  private void compareGpus() {
    String text =
        "The node had "
            + Plurals.count(before.gpus().size(), "GPU")
            + ", and has "
            + now.gpus().size()
            + ".";
    if (now.gpus().size() < before.gpus().size()) {
      List<Gpu> gone =
          before.gpus().stream()
              .filter(gpu -> gpu.pci().isPresent() && find(now.gpus(), gpu).isEmpty())
              .toList();
      String command = "dmesg | grep -iE 'xid|fallen off|amdgpu|pcieport'";
      if (gone.size() == before.gpus().size() - now.gpus().size()) {
        gone.forEach(
            gpu ->
                fire(
                    Level.ERROR,
                    text,
                    command,
                    gpu.id() + " at " + gpu.pci().orElseThrow() + " is gone"));
      } else {
        fire(Level.ERROR, text, command, "the baseline has " + DeviceNumbers.gpus(before.gpuIds()));
      }
    }
  }

  /** Returns the device at the address of another. */
  static <D extends Device> Optional<D> find(List<D> devices, D other) {
    return devices.stream()
        .filter(each -> each.pci().isPresent() && each.pci().equals(other.pci()))
        .findFirst();
  }

  private void compareNics() {
    List<Nic> had =
        before.nics().stream().filter(nic -> nic.rdma() && !nic.virtualFunction()).toList();
    // Names shift when a card goes, so they count only where a source has no addresses.
    boolean byAddress =
        Stream.concat(had.stream(), now.nics().stream()).allMatch(nic -> nic.pci().isPresent());
    for (Nic old : had) {
      Optional<Nic> same =
          byAddress
              ? find(now.nics(), old)
              : now.nics().stream().filter(nic -> nic.label().equals(old.label())).findFirst();
      if (same.filter(Nic::rdma).isEmpty()) {
        fire(
            Level.ERROR,
            "An RDMA NIC is gone.",
            "dmesg | grep -iE 'mlx5|pcieport'; ibv_devices",
            old.label() + old.pci().map(pci -> " at " + pci).orElse("") + " is gone");
      } else {
        Streams.forEachPair(old.ports().stream(), same.get().ports().stream(), this::comparePorts);
      }
    }
  }

  private void comparePorts(Port old, Port port) {
    String name = port.device() + ":" + port.number();
    double was = old.gigabitsPerSecond().orElse(0.0);
    if (old.active().orElse(false) && !port.active().orElse(true)) {
      fire(Level.WARNING, "A port that was up is down.", "ibstat", name + " is down");
    } else if (old.active().orElse(false)
        && port.gigabitsPerSecond().filter(rate -> rate < was).isPresent()) {
      fire(
          Level.WARNING,
          "A port runs slower than it did.",
          "ibstat",
          name
              + " runs at "
              + Math.round(port.gigabitsPerSecond().orElseThrow())
              + " Gb/s, and ran at "
              + Math.round(was));
    }
  }

  private void compareCpusAndMemory() {
    long was = before.memoryBytes().orElse(0L);
    now.memoryBytes()
        .filter(bytes -> bytes < was * (1 - LOST_MEMORY))
        .ifPresent(
            bytes ->
                fire(
                    Level.WARNING,
                    "Memory is gone.",
                    "dmidecode -t memory | grep -E 'Size|Locator'",
                    "the node has "
                        + Spelling.gibibytes(bytes)
                        + ", and had "
                        + Spelling.gibibytes(was)));
    int cpus = now.cpus().online().size();
    if (now.cpus().complete() && cpus < before.cpus().online().size()) {
      fire(
          Level.WARNING,
          "CPUs are gone.",
          "lscpu | grep -iE 'line|thread'",
          "the node has " + cpus + " CPUs, and had " + before.cpus().online().size());
    }
  }
}
