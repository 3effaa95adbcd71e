package io.topoplan.internal;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RangeListTest {
  @Test
  void readsEachNumberOnceAndInOrder() {
    assertThat(RangeList.parse("6,0-2,1-3,6").orElseThrow()).containsExactly(0, 1, 2, 3, 6);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "0,", "-1", "1-", "3-1", "0-1-2", "a", "99999999999"})
  void refusesWhatIsNoList(String text) {
    assertThat(RangeList.parse(text)).isEmpty();
  }
}
