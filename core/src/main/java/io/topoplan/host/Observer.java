package io.topoplan.host;

import com.google.common.collect.Sets;
import io.topoplan.audit.internal.read.Lspci;
import io.topoplan.audit.internal.read.Observations;
import io.topoplan.input.InputException;
import io.topoplan.json.internal.JsonObject;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongPredicate;

/** Writes down what is running on the machine, as {@link Observations} reads it. */
final class Observer {
  private static final Duration SAMPLE = Duration.ofMillis(500);

  private final Path root;
  private final TimeLimit limit;
  private final Tools tools;
  private final List<String> notes = new ArrayList<>();

  Observer(Path root, TimeLimit limit, Tools tools) {
    this.root = root;
    this.limit = limit;
    this.tools = tools;
  }

  /** Observes all that uses a GPU or belongs to a job, and the named processes in any case. */
  String observe(String nvmlLibrary, Set<Long> named) {
    Optional<NvmlActivity> driver = askDriver(nvmlLibrary);
    ProcessScan scan = new ProcessScan(root, notes);
    Set<Long> seeds = Sets.union(named, driver.map(NvmlActivity::pids).orElse(Set.of()));
    return document(driver, scan.allOfJobs(seeds, SAMPLE), pid -> true);
  }

  /** Observes the named processes and their descendants, and nothing of anyone else's. */
  String observeOnly(String nvmlLibrary, Set<Long> named) throws InputException {
    Optional<NvmlActivity> driver = askDriver(nvmlLibrary);
    ProcessScan scan = new ProcessScan(root, notes);
    Set<Long> wanted = scan.withDescendants(named);
    for (long pid : named) {
      if (!wanted.contains(pid)) {
        throw new InputException("process " + pid, "does not exist; has it ended?");
      }
    }
    notes.add("Only the processes that were named, and their descendants, were observed.");
    return document(driver, scan.describeAll(wanted, wanted, SAMPLE), wanted::contains);
  }

  private String document(
      Optional<NvmlActivity> driver, List<JsonObject> processes, LongPredicate mayBeNamed) {
    Procfs proc = new Procfs(root);
    Optional<Boolean> virtual =
        proc.text("cpuinfo")
            .filter(text -> text.contains("\nflags"))
            .map(text -> text.contains(" hypervisor"));

    return new JsonObject()
        .put("schema", Observations.SCHEMA)
        .put("hostName", proc.text("sys/kernel/hostname").map(String::strip))
        .put("virtual", virtual)
        .put(
            "driverProcesses",
            driver.filter(found -> found.complete).map(found -> found.processes(mayBeNamed)))
        .put("loads", driver.map(found -> found.loads).orElse(List.of()))
        .put("processes", processes)
        .put("lspci", virtual.orElse(false) ? List.of() : lspci())
        .put("notes", notes)
        .toDocument();
  }

  private Optional<NvmlActivity> askDriver(String library) {
    try {
      return limit.call("NVML", () -> Nvml.using(library, NvmlActivity::new));
    } catch (TimeLimit.Failure failure) {
      notes.add(failure.getMessage() + ".");
      return Optional.empty();
    }
  }

  private List<String> lspci() {
    Optional<Path> program = tools.find("lspci");
    try {
      return program.isEmpty()
          ? List.of()
          : tools.run(program.get(), "-D", "-vvv").text().lines().filter(Lspci::isKept).toList();
    } catch (TimeLimit.Failure failure) {
      notes.add(failure.getMessage() + ".");
      return List.of();
    }
  }
}
