package io.topoplan.model.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.Fixtures;
import io.topoplan.model.Topology;
import org.junit.jupiter.api.Test;

class HardwareProfileTest {
  private static final Topology NODE = Fixtures.machine("dgx-a100");

  private static Topology withMemory(long gibibytes) {
    return NODE.toBuilder().memoryBytes(gibibytes << 30).build();
  }

  @Test
  void theHostNameIsNotPartOfIt() {
    assertThat(HardwareProfile.of(NODE.toBuilder().hostName("other").build()))
        .isEqualTo(HardwareProfile.of(NODE))
        .isNotEqualTo(HardwareProfile.of(Fixtures.machine("dgx1-v100")));
  }

  @Test
  void memoryCloseToTheTypicalSizeCountsAsTheSame() {
    Topology typical = withMemory(1000);
    assertThat(HardwareProfile.of(withMemory(990), typical)).isEqualTo(HardwareProfile.of(typical));
    assertThat(HardwareProfile.of(withMemory(900), typical).get(HardwareProfile.Aspect.MEMORY))
        .contains("900 GiB");
  }
}
