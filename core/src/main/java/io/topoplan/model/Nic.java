package io.topoplan.model;

import com.google.auto.value.AutoValue;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One network function. A card with two ports is usually two NICs. */
@AutoValue
public abstract class Nic implements Device {
  Nic() {}

  /** Starts a NIC of which nothing is known. */
  public static Builder builder(NicId id) {
    return new AutoValue_Nic.Builder()
        .id(id)
        .rdma(false)
        .virtualFunction(false)
        .managesSwitches(false)
        .ports(List.of());
  }

  @Override
  public abstract NicId id();

  /** Returns the RDMA device's name, such as {@code mlx5_0}, or else the interface's. */
  public abstract Optional<String> name();

  /** Returns the name where it is known, and otherwise the id, such as {@code NIC0}. */
  public final String label() {
    return name().orElse(id().toString());
  }

  /** Returns whether the NIC is known to be an RDMA device, as every NIC of a matrix is. */
  public abstract boolean rdma();

  /** Returns whether the NIC is known to be an SR-IOV virtual function. */
  public abstract boolean virtualFunction();

  /**
   * Returns whether it is known to lead only to the node's own NVSwitches. Only root can read that.
   */
  public abstract boolean managesSwitches();

  /** Returns the bonded interface that this NIC is part of. */
  public abstract Optional<String> bond();

  /** Returns the ports that were read; a matrix shows none. */
  public abstract List<Port> ports();

  /** Returns whether ports were read and every one of them is down. */
  public final boolean down() {
    return !ports().isEmpty() && ports().stream().noneMatch(port -> port.active().orElse(true));
  }

  @Override
  public abstract Optional<PciAddress> pci();

  @Override
  public abstract Optional<PcieLink> pcieLink();

  @Override
  public abstract Optional<NumaId> numaNode();

  @Override
  public abstract Optional<CpuSet> cpus();

  /** Returns a builder that starts from this NIC. */
  public abstract Builder toBuilder();

  /** Builds a {@link Nic}. Where a setter takes null, null means unknown. */
  @AutoValue.Builder
  public abstract static class Builder {
    Builder() {}

    abstract Builder id(NicId id);

    /** Sets {@link Nic#name}. */
    public abstract Builder name(@Nullable String name);

    /** Sets {@link Nic#rdma}. */
    public abstract Builder rdma(boolean rdma);

    /** Sets {@link Nic#managesSwitches}. */
    public abstract Builder managesSwitches(boolean manages);

    /** Sets {@link Nic#virtualFunction}. */
    public abstract Builder virtualFunction(boolean virtual);

    /** Sets {@link Nic#bond}. */
    public abstract Builder bond(@Nullable String bond);

    /** Sets {@link Nic#ports}. */
    public abstract Builder ports(List<Port> ports);

    abstract List<Port> ports();

    /** Sets {@link Nic#pci}. */
    public abstract Builder pci(@Nullable PciAddress pci);

    /** Sets {@link Nic#pcieLink}. */
    public abstract Builder pcieLink(@Nullable PcieLink link);

    /** Sets {@link Nic#numaNode}. */
    public abstract Builder numaNode(@Nullable NumaId node);

    /** Sets {@link Nic#cpus}. */
    public abstract Builder cpus(@Nullable CpuSet cpus);

    abstract Nic autoBuild();

    /** Returns the NIC. */
    public final Nic build() {
      return ports(List.copyOf(ports())).autoBuild();
    }
  }
}
