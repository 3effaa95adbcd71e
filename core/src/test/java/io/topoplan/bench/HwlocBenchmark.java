package io.topoplan.bench;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.CaseFormat;
import com.sun.jna.FunctionMapper;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.model.Topology;
import io.topoplan.read.TopologyReader;
import java.nio.file.Path;
import java.util.Map;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Reads an hwloc XML file, beside libhwloc in the same process. */
@State(Scope.Thread)
public class HwlocBenchmark {
  private static final int KEEP_ALL = 0;

  /** The calls that load a file. */
  public interface Hwloc extends Library {
    int topologyInit(PointerByReference topology);

    int topologySetXml(Pointer topology, String file);

    int topologySetIoTypesFilter(Pointer topology, int filter);

    int topologyLoad(Pointer topology);

    void topologyDestroy(Pointer topology);
  }

  @Param({
    "power9-4v100-restricted-v2",
    "xeon-8t4-aws-metal-v2",
    "epyc-nps4-8mi250x-xgmi-v2",
    "epyc-turin-nps4-4h200-v2"
  })
  public String work;

  private Path file;
  private Hwloc library;

  @Setup
  public void prepare() {
    file = Fixtures.corpus("hwloc/" + work + ".xml");
    FunctionMapper names =
        (unused, method) ->
            "hwloc_" + CaseFormat.LOWER_CAMEL.to(CaseFormat.LOWER_UNDERSCORE, method.getName());
    library =
        Native.load("libhwloc.so.15", Hwloc.class, Map.of(Library.OPTION_FUNCTION_MAPPER, names));
    // hwloc unloads its plugins with its last topology, and loading them is no part of reading.
    library.topologyInit(new PointerByReference());
  }

  @Benchmark
  public Topology topoplan() throws InputException {
    return TopologyReader.read(file);
  }

  @Benchmark
  public void hwloc() {
    PointerByReference topology = new PointerByReference();
    library.topologyInit(topology);
    library.topologySetIoTypesFilter(topology.getValue(), KEEP_ALL);
    checkState(
        library.topologySetXml(topology.getValue(), file.toString()) == 0
            && library.topologyLoad(topology.getValue()) == 0);
    library.topologyDestroy(topology.getValue());
  }

  static Table run() throws Exception {
    Map<String, Double> micros = Timing.jmh(HwlocBenchmark.class, 10);
    Table table = new Table("File", "hwloc, ms", "topoplan, ms", "times faster");
    for (String name : HwlocBenchmark.class.getField("work").getAnnotation(Param.class).value()) {
      double theirs = micros.get("hwloc " + name) / 1000;
      double ours = micros.get("topoplan " + name) / 1000;
      table.add(name, theirs, ours, theirs / ours);
    }
    return table;
  }
}
