package io.topoplan.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.BitSet;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class CpuSetPropertyTest {
  private static CpuSet set(long mask) {
    return CpuSet.of(BitSet.valueOf(new long[] {mask}).stream().toArray());
  }

  @Property(tries = 500, seed = "22")
  void setsBehaveAsMasksDo(@ForAll long one, @ForAll long other) {
    assertThat(set(one).union(set(other))).isEqualTo(set(one | other));
    assertThat(set(one).intersection(set(other))).isEqualTo(set(one & other));
    assertThat(set(one).minus(set(other))).isEqualTo(set(one & ~other));
    assertThat(set(one).intersects(set(other))).isEqualTo((one & other) != 0);
    assertThat(set(one).containsAll(set(other))).isEqualTo((other & ~one) == 0);
    assertThat(set(one).containsAll(set(one & other))).isTrue();
    assertThat(set(one).size()).isEqualTo(Long.bitCount(one));
    assertThat(IntStream.range(-1, 65).filter(set(one)::contains).toArray())
        .isEqualTo(set(one).stream().toArray());
  }
}
