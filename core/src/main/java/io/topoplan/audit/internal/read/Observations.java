package io.topoplan.audit.internal.read;

import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.input.internal.Text;
import io.topoplan.json.internal.JsonValue;
import io.topoplan.model.NumaId;
import io.topoplan.model.PciAddress;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * A machine's processes and the state of its GPUs at one moment: {@code topoplan/observations/1}.
 *
 * @param uses what the driver lists; empty if it could not be asked
 * @param lspci what {@code lspci -vvv} told of ACS; it has no devices if lspci was not run
 */
public record Observations(
    String host,
    Optional<Boolean> virtual,
    Map<Long, ObservedProcess> processes,
    Optional<List<Use>> uses,
    List<Load> loads,
    Lspci lspci,
    List<String> notes) {
  public static final String SCHEMA = "topoplan/observations/1";

  /** A process that the driver lists on a GPU. */
  public record Use(long pid, PciAddress gpu, long bytes) {}

  /** How busy a GPU was, and its PCIe generation then. */
  public record Load(PciAddress gpu, int percent, int generation, int highestGeneration) {}

  public static Observations read(Source source) throws InputException {
    JsonValue json = JsonValue.parse(source.name(), source.text());
    json.checkSchema(SCHEMA);
    SortedMap<Long, ObservedProcess> processes = new TreeMap<>();
    json.get("processes")
        .list(Observations::process)
        .forEach(process -> processes.put(process.pid(), process));
    return new Observations(
        json.get("hostName").optional(JsonValue::string).orElse(""),
        json.get("virtual").optional(JsonValue::bool),
        processes,
        json.get("driverProcesses")
            .optional(
                uses ->
                    uses.list(
                        use ->
                            new Use(
                                use.get("pid").wholeNumber(),
                                use.get("pci").pci(),
                                use.get("bytes").wholeNumber()))),
        json.get("loads")
            .list(
                load ->
                    new Load(
                        load.get("pci").pci(),
                        load.get("percent").index(),
                        load.get("pcieGeneration").index(),
                        load.get("maxPcieGeneration").index())),
        new Lspci(
            Text.of(
                Source.of("lspci", String.join("\n", json.get("lspci").list(JsonValue::string))))),
        json.get("notes").list(JsonValue::string));
  }

  private static ObservedProcess process(JsonValue json) throws InputException {
    Map<String, String> environment = new TreeMap<>();
    json.get("environment").list(JsonValue::string).stream()
        .filter(entry -> entry.contains("="))
        .forEach(
            entry ->
                environment.put(
                    entry.substring(0, entry.indexOf('=')),
                    entry.substring(entry.indexOf('=') + 1)));
    List<Threads> threads =
        json.get("threads")
            .list(
                each ->
                    new Threads(
                        each.get("name").string(),
                        each.get("cpus").cpus(),
                        each.get("count").index(),
                        each.get("busy").index()));
    if (threads.isEmpty() || threads.stream().anyMatch(each -> each.cpus().isEmpty())) {
      throw json.error("needs threads, each with some CPUs");
    }
    return new ObservedProcess(
        json.get("pid").wholeNumber(),
        json.get("parent").wholeNumber(),
        json.get("name").string(),
        json.get("job").optional(JsonValue::string).orElse(""),
        json.get("cpuset").optional(JsonValue::cpus),
        environment,
        json.get("devices").list(JsonValue::string),
        threads,
        json.get("privateMemory").optional(Observations::memory));
  }

  private static Map<NumaId, Long> memory(JsonValue json) throws InputException {
    Map<NumaId, Long> bytes = new TreeMap<>();
    for (JsonValue node : json.list(each -> each)) {
      bytes.put(new NumaId(node.get("node").index()), node.get("bytes").wholeNumber());
    }
    return bytes;
  }

  /** Returns a process's parent, its parent's parent and so on, as far as they were observed. */
  public List<ObservedProcess> ancestors(ObservedProcess process) {
    Set<Long> seen = new HashSet<>(Set.of(process.pid()));
    List<ObservedProcess> ancestors = new ArrayList<>();
    for (ObservedProcess at = processes.get(process.parent());
        at != null && seen.add(at.pid());
        at = processes.get(at.parent())) {
      ancestors.add(at);
    }
    return ancestors;
  }

  /**
   * Returns the driver's list, unless its process ids are of another namespace, as in a container.
   */
  public Optional<List<Use>> usesByOwnPids() {
    return uses.filter(
        all -> all.isEmpty() || all.stream().anyMatch(use -> processes.containsKey(use.pid())));
  }
}
