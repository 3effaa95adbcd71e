package io.topoplan.json.internal;

import com.google.common.collect.Lists;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.internal.Observations.Load;
import io.topoplan.json.internal.Observations.Use;
import io.topoplan.model.NumaId;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/** Writes and reads {@code topoplan/observations/1}. */
public final class ObservationsCodec {
  private static final String SCHEMA = "topoplan/observations/1";

  private ObservationsCodec() {}

  public static String write(Observations observations) {
    return new JsonObject()
        .put("schema", SCHEMA)
        .put("hostName", observations.host())
        .put("virtual", observations.virtual())
        .put(
            "driverProcesses",
            observations.uses().map(uses -> Lists.transform(uses, ObservationsCodec::write)))
        .put("loads", observations.loads(), ObservationsCodec::write)
        .put("processes", List.copyOf(observations.processes().values()), ObservationsCodec::write)
        .put("lspci", observations.lspci())
        .put("notes", observations.notes())
        .toDocument();
  }

  private static JsonObject write(ObservedProcess process) {
    return new JsonObject()
        .put("pid", process.pid())
        .put("parent", process.parent())
        .put("name", process.name())
        .put("job", process.job())
        .put("cpuset", process.cpuset())
        .put(
            "environment",
            List.copyOf(process.environment().entrySet()),
            entry -> entry.getKey() + "=" + entry.getValue())
        .put("devices", process.devices())
        .put("threads", process.threads(), ObservationsCodec::write)
        .put("privateMemory", process.privateBytes().map(ObservationsCodec::writeMemory));
  }

  private static JsonObject write(Use use) {
    return new JsonObject().put("pid", use.pid()).put("pci", use.gpu()).put("bytes", use.bytes());
  }

  private static JsonObject write(Load load) {
    return new JsonObject()
        .put("pci", load.gpu())
        .put("percent", load.percent())
        .put("pcieGeneration", load.generation())
        .put("maxPcieGeneration", load.highestGeneration());
  }

  private static JsonObject write(ObservedThreads threads) {
    return new JsonObject()
        .put("name", threads.name())
        .put("cpus", threads.cpus())
        .put("count", threads.count())
        .put("busy", threads.busy());
  }

  private static List<JsonObject> writeMemory(Map<NumaId, Long> bytes) {
    return bytes.keySet().stream()
        .map(node -> new JsonObject().put("node", node.index()).put("bytes", bytes.get(node)))
        .toList();
  }

  public static Observations read(Source source) throws InputException {
    JsonValue json = JsonValue.parse(source.name(), source.text());
    json.checkSchema(SCHEMA);
    SortedMap<Long, ObservedProcess> processes = new TreeMap<>();
    json.get("processes")
        .list(ObservationsCodec::process)
        .forEach(process -> processes.put(process.pid(), process));
    return new Observations(
        json.get("hostName").optional(JsonValue::string).filter(name -> !name.isEmpty()),
        json.get("virtual").optional(JsonValue::bool),
        processes,
        json.get("driverProcesses").optional(uses -> uses.list(ObservationsCodec::use)),
        json.get("loads").list(ObservationsCodec::load),
        json.get("lspci").list(JsonValue::string),
        json.get("notes").list(JsonValue::string));
  }

  private static Use use(JsonValue json) throws InputException {
    return new Use(
        json.get("pid").wholeNumber(), json.get("pci").pci(), json.get("bytes").wholeNumber());
  }

  private static Load load(JsonValue json) throws InputException {
    return new Load(
        json.get("pci").pci(),
        json.get("percent").index(),
        json.get("pcieGeneration").index(),
        json.get("maxPcieGeneration").index());
  }

  private static ObservedThreads threads(JsonValue json) throws InputException {
    return new ObservedThreads(
        json.get("name").string(),
        json.get("cpus").cpus(),
        json.get("count").index(),
        json.get("busy").index());
  }

  private static ObservedProcess process(JsonValue json) throws InputException {
    Map<String, String> environment = new TreeMap<>();
    json.get("environment").list(JsonValue::string).stream()
        .map(entry -> entry.split("=", 2))
        .filter(parts -> parts.length == 2)
        .forEach(parts -> environment.put(parts[0], parts[1]));
    List<ObservedThreads> threads = json.get("threads").list(ObservationsCodec::threads);
    if (threads.isEmpty() || threads.stream().anyMatch(each -> each.cpus().isEmpty())) {
      throw json.error("needs threads, each with some CPUs");
    }
    return new ObservedProcess(
        json.get("pid").wholeNumber(),
        json.get("parent").wholeNumber(),
        json.get("name").string(),
        json.get("job").optional(JsonValue::string).filter(id -> !id.isEmpty()),
        json.get("cpuset").optional(JsonValue::cpus),
        environment,
        json.get("devices").list(JsonValue::string),
        threads,
        json.get("privateMemory").optional(ObservationsCodec::memory));
  }

  private static Map<NumaId, Long> memory(JsonValue json) throws InputException {
    Map<NumaId, Long> bytes = new TreeMap<>();
    for (JsonValue node : json.list(each -> each)) {
      bytes.put(new NumaId(node.get("node").index()), node.get("bytes").wholeNumber());
    }
    return bytes;
  }
}
