package io.topoplan.launch;

import static io.topoplan.input.UsageException.checkUsage;

import com.google.auto.value.AutoValue;
import io.topoplan.internal.SafeText;
import io.topoplan.launch.internal.binding.NetworkPorts;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The choices in launching a plan. */
@AutoValue
public abstract class LaunchOptions {
  /** Where a rank's memory may come from. */
  public enum Memory {
    /** From its own NUMA node while that has room. */
    PREFERRED,
    /** Only from its own NUMA nodes, even if it is then killed for want of memory. */
    BIND,
    /** As the kernel sees fit. */
    NONE
  }

  LaunchOptions() {}

  /** Starts from the defaults. */
  public static Builder builder() {
    return new AutoValue_LaunchOptions.Builder()
        .memory(Memory.PREFERRED)
        .ownGpusOnly(false)
        .name("job")
        .nics(List.of());
  }

  /** Returns the memory policy. */
  public abstract Memory memory();

  /** Returns whether each rank sees only its own GPUs, for programs that always use device 0. */
  public abstract boolean ownGpusOnly();

  /**
   * Returns the RDMA devices to use, each a name or {@code name:port}; if none, the active ones.
   */
  public abstract List<String> nics();

  /** Returns the job's name as a service; by default {@code job}. */
  public abstract String name();

  /** Returns the image of its container. */
  public abstract Optional<String> image();

  /** Returns the command line of its service. */
  public abstract Optional<String> command();

  /** Builds {@link LaunchOptions}. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    /** Sets {@link LaunchOptions#memory}. */
    public abstract Builder memory(Memory policy);

    /** Sets {@link LaunchOptions#ownGpusOnly}. */
    public abstract Builder ownGpusOnly(boolean only);

    /** Sets {@link LaunchOptions#nics}. */
    public abstract Builder nics(List<String> nics);

    /** Sets {@link LaunchOptions#name}. */
    public abstract Builder name(String name);

    /** Sets {@link LaunchOptions#image}; null for none. */
    public abstract Builder image(@Nullable String image);

    /** Sets {@link LaunchOptions#command}; null for none. */
    public abstract Builder command(@Nullable String command);

    abstract String name();

    abstract List<String> nics();

    abstract LaunchOptions autoBuild();

    /** Returns the options, after checking the names. */
    public final LaunchOptions build() {
      for (String nic : nics()) {
        checkUsage(
            NetworkPorts.PORT.matcher(nic).matches(),
            "'%s' is not a NIC such as mlx5_0 or mlx5_0:1",
            nic);
      }
      checkUsage(
          name().matches("[A-Za-z0-9][\\w.-]{0,62}"),
          "%s cannot name a service; use letters, digits and _.-",
          SafeText.quote(name()));
      return nics(List.copyOf(nics())).autoBuild();
    }
  }
}
