package io.topoplan.model.internal;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import io.topoplan.model.Gpu;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Compares the names of GPU models, which each source spells in its own way, and reads their
 * memory.
 */
public final class GpuModels {
  private static final Set<String> BRANDS = Set.of("nvidia", "tesla", "geforce", "amd", "instinct");
  private static final Splitter WORDS =
      Splitter.on(CharMatcher.inRange('a', 'z').or(CharMatcher.inRange('0', '9')).negate())
          .omitEmptyStrings();

  private GpuModels() {}

  /**
   * Returns the words that tell a model. The PCI database puts the chip first, and them in
   * brackets.
   */
  public static Set<String> words(String model) {
    String name = Ascii.toLowerCase(model.substring(model.lastIndexOf('[') + 1));
    return WORDS.splitToStream(name).filter(word -> !BRANDS.contains(word)).collect(toSet());
  }

  /**
   * Returns whether a GPU's model has all the words of a name: a100 fits an A100-SXM4-80GB, and a10
   * does not.
   */
  public static boolean isCalled(Gpu gpu, String name) {
    return gpu.model().filter(model -> words(model).containsAll(words(name))).isPresent();
  }

  /** Returns a GPU's memory as it was read, or else as its name gives it. */
  public static Optional<Long> memoryBytes(Gpu gpu) {
    return gpu.memoryBytes()
        .or(
            () ->
                words(gpu.model().orElse("")).stream()
                    .filter(word -> word.matches("\\d{1,4}gb"))
                    .findAny()
                    .map(word -> Long.parseLong(word.replace("gb", "")) * 1_000_000_000));
  }

  /**
   * Returns the bytes of nvidia-smi's {@code 81559 MiB}, with or without the unit; null for other
   * text.
   */
  public static @Nullable Long ofMebibytes(@Nullable String text) {
    return text != null && text.matches("\\d{3,7}( ?MiB)?")
        ? Long.valueOf(Long.parseLong(text.replace("MiB", "").strip()) << 20)
        : null;
  }
}
