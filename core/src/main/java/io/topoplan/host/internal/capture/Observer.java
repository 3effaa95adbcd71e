package io.topoplan.host.internal.capture;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.topoplan.host.internal.exec.TimeLimit;
import io.topoplan.host.internal.nvml.Nvml;
import io.topoplan.host.internal.nvml.NvmlActivity;
import io.topoplan.host.internal.procfs.ProcessScan;
import io.topoplan.host.internal.procfs.Procfs;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.Observations;
import io.topoplan.json.internal.ObservationsCodec;
import io.topoplan.json.internal.ObservedProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongPredicate;
import java.util.regex.Pattern;

/** Records the machine's processes in a document that an audit can read here or elsewhere. */
final class Observer {
  private static final Duration SAMPLE = Duration.ofMillis(500);

  /** The lines of lspci that name a device or tell of ACS. Others have serial numbers. */
  private static final Pattern LSPCI_LINE =
      Pattern.compile("^\\p{XDigit}+:|secondary=|stream Port|ACSCtl:|<access denied>|] Express");

  private final Machine machine;
  private final List<String> notes = new ArrayList<>();
  private final Optional<NvmlActivity> driver;
  private final ProcessScan scan;

  Observer(Machine machine) {
    this.machine = machine;
    this.driver = askDriver(machine, notes);
    this.scan = new ProcessScan(machine.root(), notes);
  }

  /** Observes the named processes, and all that use a GPU or belong to a job. */
  String observe(Set<Long> named) {
    Set<Long> seeds = Sets.union(named, driver.map(NvmlActivity::pids).orElse(Set.of()));
    return document(scan.describeJobs(seeds, SAMPLE), pid -> true);
  }

  /** Observes the named processes and their descendants, and nothing of anyone else's. */
  String observeOnly(Set<Long> named) throws InputException {
    Set<Long> wanted = scan.withDescendants(named);
    for (long pid : named) {
      if (!wanted.contains(pid)) {
        throw new InputException("process " + pid, "does not exist; has it ended?");
      }
    }
    notes.add("Only the processes that were named, and their descendants, were observed.");
    return document(scan.describeAll(wanted, wanted, SAMPLE), wanted::contains);
  }

  private String document(List<ObservedProcess> processes, LongPredicate mayBeNamed) {
    Procfs proc = new Procfs(machine.root());
    Optional<Boolean> virtual =
        proc.text("cpuinfo")
            .filter(text -> text.contains("\nflags"))
            .map(text -> text.contains(" hypervisor"));

    List<String> lspci = virtual.orElse(false) ? List.of() : lspci();
    return ObservationsCodec.write(
        new Observations(
            proc.text("sys/kernel/hostname").map(String::strip).filter(name -> !name.isEmpty()),
            virtual,
            Maps.uniqueIndex(processes, ObservedProcess::pid),
            driver.filter(found -> found.complete).map(found -> found.uses(mayBeNamed)),
            driver.map(found -> found.loads).orElse(List.of()),
            lspci,
            notes));
  }

  private static Optional<NvmlActivity> askDriver(Machine machine, List<String> notes) {
    try {
      return new TimeLimit(machine.timeLimit())
          .call("NVML", () -> Nvml.using(machine.nvmlLibrary(), NvmlActivity::new));
    } catch (TimeLimit.Failure failure) {
      notes.add(failure.getMessage() + ".");
      return Optional.empty();
    }
  }

  private List<String> lspci() {
    try {
      return machine.tools().run("lspci", "-D", "-vvv").stream()
          .flatMap(output -> output.text().lines())
          .filter(LSPCI_LINE.asPredicate())
          .toList();
    } catch (TimeLimit.Failure failure) {
      notes.add(failure.getMessage() + ".");
      return List.of();
    }
  }
}
