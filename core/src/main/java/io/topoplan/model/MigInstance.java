package io.topoplan.model;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.auto.value.AutoValue;
import io.topoplan.internal.SafeText;
import io.topoplan.model.internal.MigProfiles;
import java.util.Optional;

/** A part of a GPU in MIG mode, which a process uses as it would a whole GPU. */
@AutoValue
public abstract class MigInstance {
  MigInstance() {}

  /** Returns an instance with these values. */
  public static MigInstance of(
      String profile,
      Optional<String> uuid,
      Optional<Integer> gpuInstanceId,
      Optional<Integer> computeInstanceId) {
    checkArgument(
        MigProfiles.isName(profile),
        "%s is no MIG profile, as 1g.10gb is",
        SafeText.quote(profile));
    return new AutoValue_MigInstance(profile, uuid, gpuInstanceId, computeInstanceId);
  }

  /**
   * Returns its profile as nvidia-smi and Slurm spell it, such as {@code 3g.20gb}, {@code
   * 1g.10gb+me} or {@code 1c.3g.20gb}.
   */
  public abstract String profile();

  /** Returns the UUID, as {@code CUDA_VISIBLE_DEVICES} takes it. */
  public abstract Optional<String> uuid();

  /** Returns the id of its GPU instance, which is unique on its GPU. */
  public abstract Optional<Integer> gpuInstanceId();

  /** Returns the id of its compute instance, which is unique in its GPU instance. */
  public abstract Optional<Integer> computeInstanceId();
}
