package io.topoplan.read.internal.facts;

import io.topoplan.input.InputException;
import io.topoplan.internal.Limits;
import io.topoplan.model.Assumption;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.NumaId;
import io.topoplan.model.Vendor;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** All that one source says. A reader fills it in; null and empty mean "does not say". */
public final class Facts {
  public final Format format;
  public final String source;

  /** The line where this part of the source starts, or 0 if it has no lines. */
  public final int line;

  /**
   * The name that notes use for the source. Inside a capture it leaves out the archive's own name.
   */
  public String label;

  public @Nullable String hostName;
  public @Nullable Long memoryBytes;

  /** How many GPUs the whole node has, from a source that does not list them all. */
  public @Nullable Integer gpuCount;

  public final CpuFacts cpus = new CpuFacts();
  public final SortedMap<NumaId, NumaFacts> numaNodes = new TreeMap<>();
  public final List<DeviceFacts> gpus = new ArrayList<>();
  public final List<DeviceFacts> nics = new ArrayList<>();
  public final List<PairFact> pairs = new ArrayList<>();
  public final List<FabricLink> fabricLinks = new ArrayList<>();
  public final List<MeasuredRate> measured = new ArrayList<>();

  /** The addresses or UUIDs of GPUs that have a job, from a list of processes. */
  public final Set<String> gpusInUse = new LinkedHashSet<>();

  public final List<Assumption> assumptions = new ArrayList<>();
  public final List<Diagnostic> diagnostics = new ArrayList<>();

  /** Whether the source saw the whole PCI bus, so that a GPU it lacks does not exist. */
  public boolean showsWholeBus;

  /** Whether the source lists every GPU that the driver offers, so that others are unusable. */
  public boolean showsDriverView;

  /** Whether the source would show NVLink or its like, so that silence means there is none. */
  public boolean showsFabric;

  public Facts(Format format, String source, int line) {
    this.format = format;
    this.source = source;
    this.label = source;
    this.line = line;
  }

  public NumaFacts numaNode(NumaId id) {
    return numaNodes.computeIfAbsent(id, unused -> new NumaFacts(line));
  }

  public DeviceFacts addGpu(Vendor vendor, int gpuLine) throws InputException {
    DeviceFacts gpu = add(gpus, Limits.GPUS, "GPUs", gpuLine);
    gpu.vendor = vendor;
    return gpu;
  }

  public DeviceFacts addNic(int nicLine) throws InputException {
    return add(nics, Limits.NICS, "NICs", nicLine);
  }

  private DeviceFacts add(List<DeviceFacts> devices, int limit, String what, int deviceLine)
      throws InputException {
    if (devices.size() >= limit) {
      throw error(deviceLine, "has more than the limit of " + limit + " " + what);
    }
    DeviceFacts device = new DeviceFacts(this, deviceLine);
    devices.add(device);
    return device;
  }

  public void report(Diagnostic.Kind kind, String text) {
    diagnostics.add(Diagnostic.of(kind, text));
  }

  public InputException error(int errorLine, String problem) {
    return new InputException(source, errorLine, problem);
  }

  /** Returns the error for two sources that cannot describe the same machine. */
  public InputException contradiction(int errorLine, String here, Facts other, String there) {
    String place = other.source + (other.line > 0 ? ":" + other.line : "");
    return error(
        errorLine, here + ", but " + place + " " + there + "; these cannot be the same machine");
  }
}
