package io.topoplan.slurm.internal.parse;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.base.Ascii;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.input.internal.SourceLine;
import io.topoplan.model.CpuSet;
import io.topoplan.slurm.HostList;
import io.topoplan.slurm.SocketLayout;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.stream.IntStream;

/** Reads what {@code scontrol --json} and slurmrestd give for jobs and nodes, one at a time. */
final class ScontrolJson {
  private final Scontrol into;
  private final String source;
  private int line;

  private ScontrolJson(Scontrol into, String source) {
    this.into = into;
    this.source = source;
  }

  static void read(Scontrol into, String source, InputStream text)
      throws IOException, InputException {
    ScontrolJson reader = new ScontrolJson(into, source);
    boolean found = false;
    try (JsonParser json =
        new ObjectMapper().createParser(text).disable(JsonParser.Feature.AUTO_CLOSE_SOURCE)) {
      while (json.nextToken() != null) {
        String name = json.currentName();
        if (json.currentToken() == JsonToken.START_ARRAY
            && ("jobs".equals(name) || "nodes".equals(name))) {
          found = true;
          reader.readAll(json, name.equals("jobs"));
        } else if (json.getParsingContext().getNestingDepth() > 1) {
          json.skipChildren();
        }
      }
    } catch (JsonProcessingException e) {
      throw new InputException(
          source,
          e.getLocation() == null ? 1 : e.getLocation().getLineNr(),
          e.getOriginalMessage().contains("end-of-input")
              ? "is JSON that was cut short"
              : "is not valid JSON: " + e.getOriginalMessage());
    } catch (UsageException e) {
      throw new InputException(source, reader.line, String.valueOf(e.getMessage()));
    }
    if (!found) {
      throw new InputException(
          source, 1, "is JSON, but has no list of jobs or nodes as scontrol prints");
    }
  }

  private void readAll(JsonParser json, boolean jobs) throws IOException {
    while (json.nextToken() == JsonToken.START_OBJECT) {
      line = json.currentLocation().getLineNr();
      JsonNode item = json.readValueAsTree();
      if (jobs) {
        job(item);
      } else {
        node(item);
      }
    }
  }

  private void node(JsonNode node) {
    String name = node.path("name").asText();
    SocketLayout layout =
        new SocketLayout(
            node.path("sockets").asInt(), node.path("cores").asInt(), node.path("threads").asInt());
    into.addNode(
        name,
        layout,
        node.path("state") + " " + node.path("state_flags"),
        node.path("reason").asText(),
        text -> new SourceLine(source, line, "NodeName=" + name + " " + text));
  }

  private void job(JsonNode job) {
    String id = job.path("job_id").asText();
    into.countJob(id);
    List<String> hosts = HostList.expand(job.path("nodes").asText());
    String options =
        "TresPerTask="
            + job.path("tres_per_task").asText()
            + " TresBind="
            + job.path("tres_bind").asText()
            + " "
            + (job.path("flags").toString().contains("ALLOW_TASK_SHARING")
                ? "allow-task-sharing"
                : "");
    // Slurm keeps a job's allocation for some minutes after its end.
    boolean running =
        job.path("job_state").toString().matches(".*(RUNNING|SUSPENDED|CONFIGURING).*");
    for (int place = 0; running && place < hosts.size(); place++) {
      String gres = job.path("gres_detail").path(place).asText();
      CpuSet cores = cores(job.path("job_resources").path("nodes").path("allocation").path(place));
      SourceLine quote =
          new SourceLine(
              source,
              line,
              Ascii.truncate(
                  "JobId="
                      + id
                      + " Nodes="
                      + hosts.get(place)
                      + " cores "
                      + cores
                      + " GRES="
                      + gres,
                  200,
                  "..."));
      into.addAllocation(
          id, hosts.get(place), cores, true, gres, Scontrol.gpuPerTask(options), quote);
    }
  }

  /**
   * Returns the cores, counted through the sockets. Releases before 24.05 do not list all, and give
   * none.
   */
  private static CpuSet cores(JsonNode allocation) {
    IntStream.Builder cores = IntStream.builder();
    for (JsonNode socket : allocation.path("sockets")) {
      for (JsonNode core : socket.path("cores")) {
        if (core.path("status").toString().matches(".*\"(ALLOCATED|IN_USE)\".*")) {
          cores.add(
              socket.path("index").asInt() * socket.path("cores").size()
                  + core.path("index").asInt());
        }
      }
    }
    return CpuSet.of(cores.build().toArray());
  }
}
