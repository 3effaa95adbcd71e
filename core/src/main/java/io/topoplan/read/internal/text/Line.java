package io.topoplan.read.internal.text;

import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.input.UsageException;
import io.topoplan.internal.Limits;
import io.topoplan.internal.SafeText;
import io.topoplan.model.CpuSet;
import io.topoplan.model.NumaId;
import io.topoplan.model.PciAddress;
import io.topoplan.read.internal.facts.Facts;
import io.topoplan.read.internal.facts.Format;

/**
 * One line of a source.
 *
 * @param number its place in the source, from 1
 * @param text its content, without what pasting added
 */
public record Line(String source, int number, String text) {
  public Line withText(String newText) {
    return new Line(source, number, newText);
  }

  /** Returns whether this is nvidia-smi's message, in any of its tables, about a lost GPU. */
  boolean reportsLostGpu() {
    return text.startsWith("Unable to determine the device handle");
  }

  /** Starts the facts of a tool's output that begins on this line. */
  public Facts startFacts(Format format) {
    return new Facts(format, source, number);
  }

  public InputException error(String problem) {
    return new InputException(source, number, problem);
  }

  /** Reads a CPU list from this line. {@code heading} names it in an error. */
  public CpuSet cpuList(String heading, String list) throws InputException {
    try {
      return CpuSet.parse(list);
    } catch (UsageException e) {
      throw error(heading + ": " + e.getMessage());
    }
  }

  /** Reads a non-negative number from this line. {@code heading} names it in an error. */
  public int wholeNumber(String heading, String digits) throws InputException {
    Integer value = Ints.tryParse(digits.strip());
    if (value == null || value < 0) {
      throw error(
          heading + ": " + SafeText.quote(digits) + " is not a whole number in the valid range");
    }
    return value;
  }

  /** Reads a NUMA node's number. */
  public NumaId numaId(String digits) throws InputException {
    int id = wholeNumber("NUMA node", digits);
    if (id >= Limits.NUMA_NODES) {
      throw error("NUMA node " + id + " is above the limit of " + (Limits.NUMA_NODES - 1));
    }
    return new NumaId(id);
  }

  /** Reads a GPU's index or device minor. */
  public int gpuIndex(String digits) throws InputException {
    int index = wholeNumber("GPU number", digits);
    if (index >= Limits.GPU_INDEX) {
      throw error("GPU number " + index + " is above the limit of " + (Limits.GPU_INDEX - 1));
    }
    return index;
  }

  public PciAddress pciAddress(String address) throws InputException {
    try {
      return PciAddress.parse(address);
    } catch (UsageException e) {
      throw error(String.valueOf(e.getMessage()));
    }
  }
}
