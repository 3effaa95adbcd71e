package io.topoplan.read.internal.facts;

import static java.util.Objects.requireNonNull;

import io.topoplan.model.MigInstance;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What one source says about one MIG instance. Null means that it does not say. */
public record MigFacts(
    @Nullable String profile,
    @Nullable String uuid,
    @Nullable Integer gpuInstanceId,
    @Nullable Integer computeInstanceId) {
  /** An instance of which only its existence is known. */
  public static final MigFacts UNKNOWN = new MigFacts(null, null, null, null);

  public static MigFacts of(MigInstance stored) {
    return new MigFacts(
        stored.profile(),
        stored.uuid().orElse(null),
        stored.gpuInstanceId().orElse(null),
        stored.computeInstanceId().orElse(null));
  }

  /** Returns the instance, which must have a profile. */
  public MigInstance toInstance() {
    return MigInstance.of(
        requireNonNull(profile),
        Optional.ofNullable(uuid),
        Optional.ofNullable(gpuInstanceId),
        Optional.ofNullable(computeInstanceId));
  }

  /** Returns these facts, with another source's where they have none. */
  public MigFacts or(MigFacts other) {
    return new MigFacts(
        profile != null ? profile : other.profile,
        uuid != null ? uuid : other.uuid,
        gpuInstanceId != null ? gpuInstanceId : other.gpuInstanceId,
        computeInstanceId != null ? computeInstanceId : other.computeInstanceId);
  }

  /** Returns whether the two differ on no fact that both have. */
  public boolean agreesWith(MigFacts other) {
    return or(other).equals(other.or(this));
  }
}
