package io.topoplan.host.internal.nvml;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ObjectArrays;
import com.sun.jna.Memory;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.IntByReference;
import com.sun.jna.ptr.PointerByReference;
import io.topoplan.model.CpuSet;
import java.io.IOException;
import java.util.BitSet;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Calls NVML by name. Each getter returns null where the call fails, or an older driver lacks it.
 *
 * <p>Names carry their version suffix: nvml.h adds it by macro, and the plain symbol is the old
 * ABI.
 */
public final class Nvml {
  private static final int SUCCESS = 0;
  private static final int FUNCTION_NOT_FOUND = 13;

  private static final int TEXT_BYTES = 96;
  private static final int PCI_INFO_BYTES = 68;
  private static final int PCI_BUS_ID_OFFSET = 36;
  private static final int FIELD_BYTES = 40;
  private static final int FIELD_SCOPE_OFFSET = 4;
  private static final int FIELD_STATUS_OFFSET = 28;
  private static final int FIELD_VALUE_OFFSET = 32;
  private static final int MASK_WORDS = 128;

  private final NativeLibrary library;
  private int lastStatus;

  private Nvml(NativeLibrary library) {
    this.library = library;
  }

  /** Work to do while NVML is initialised. */
  public interface Work<T> {
    T apply(Nvml nvml) throws IOException;
  }

  /** Initialises NVML and returns the work's result, or nothing if NVML is not installed. */
  public static <T> Optional<T> using(String library, Work<T> work) throws IOException {
    Nvml nvml;
    try {
      nvml = new Nvml(NativeLibrary.getInstance(library));
    } catch (LinkageError e) {
      if (String.valueOf(e.getMessage()).startsWith("Unable to load library '" + library)) {
        return Optional.empty();
      }
      throw new IOException(
          "JNA cannot start; it needs a folder that it may write to and run from (-Djna.tmpdir)",
          e);
    }
    if (!nvml.call("nvmlInit_v2")) {
      throw new IOException(nvml.describe(nvml.lastStatus()));
    }
    try {
      return Optional.of(work.apply(nvml));
    } finally {
      nvml.call("nvmlShutdown");
    }
  }

  /** Calls a function, and returns whether it succeeded. */
  boolean call(String function, Object... arguments) {
    try {
      lastStatus = library.getFunction(function).invokeInt(arguments);
    } catch (UnsatisfiedLinkError e) {
      lastStatus = FUNCTION_NOT_FOUND;
    }
    return lastStatus == SUCCESS;
  }

  /** Returns the nvmlReturn_t of the latest call. */
  int lastStatus() {
    return lastStatus;
  }

  String describe(int status) {
    return library.getFunction("nvmlErrorString").invokeString(new Object[] {status}, false);
  }

  private boolean callInto(String function, Object[] arguments, Object... outputs) {
    return call(function, ObjectArrays.concat(arguments, outputs, Object.class));
  }

  @Nullable Pointer device(int index) {
    return handle("nvmlDeviceGetHandleByIndex_v2", index);
  }

  @Nullable Pointer handle(String function, Object... arguments) {
    PointerByReference handle = new PointerByReference();
    return callInto(function, arguments, handle) ? handle.getValue() : null;
  }

  @Nullable Long number(String function, Object... arguments) {
    IntByReference value = new IntByReference();
    return callInto(function, arguments, value) ? Integer.toUnsignedLong(value.getValue()) : null;
  }

  int @Nullable [] twoNumbers(String function, Pointer device) {
    IntByReference first = new IntByReference();
    IntByReference second = new IntByReference();
    return call(function, device, first, second)
        ? new int[] {first.getValue(), second.getValue()}
        : null;
  }

  @Nullable String text(String function, Object... arguments) {
    try (Memory text = zeroed(TEXT_BYTES + 1)) {
      return callInto(function, arguments, text, TEXT_BYTES)
          ? text.getString(0, UTF_8.name())
          : null;
    }
  }

  /** Returns the busId of an nvmlPciInfo_t. */
  @Nullable String busId(String function, Object... arguments) {
    try (Memory info = zeroed(PCI_INFO_BYTES + 1)) {
      return callInto(function, arguments, info)
          ? info.getString(PCI_BUS_ID_OFFSET, UTF_8.name())
          : null;
    }
  }

  /** Returns a mask of CPUs or NUMA nodes. The scope, if the function has one, comes last. */
  @Nullable CpuSet mask(String function, Pointer device, Object... scope) {
    long[] words = new long[MASK_WORDS];
    return callInto(function, new Object[] {device, MASK_WORDS, words}, scope)
        ? CpuSet.of(BitSet.valueOf(words).stream().toArray())
        : null;
  }

  /** Returns an unsigned int through nvmlDeviceGetFieldValues. */
  @Nullable Long field(Pointer device, int id, int scope) {
    try (Memory field = zeroed(FIELD_BYTES)) {
      field.setInt(0, id);
      field.setInt(FIELD_SCOPE_OFFSET, scope);
      return call("nvmlDeviceGetFieldValues", device, 1, field)
              && field.getInt(FIELD_STATUS_OFFSET) == SUCCESS
          ? Integer.toUnsignedLong(field.getInt(FIELD_VALUE_OFFSET))
          : null;
    }
  }

  static Memory zeroed(int bytes) {
    Memory memory = new Memory(bytes);
    memory.clear();
    return memory;
  }
}
