package io.topoplan.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CpuSetTest {
  @Test
  void printsTheShortestLinuxList() {
    assertThat(CpuSet.parse("8-8, 0,1,2,4095-4096")).hasToString("0-2,8,4095-4096");
    assertThat(CpuSet.parse("")).isEqualTo(CpuSet.empty());
  }

  @Test
  void combinesWithoutChangingEitherSet() {
    CpuSet low = CpuSet.parse("0-3");
    CpuSet high = CpuSet.parse("2-5");

    assertThat(List.of(low.union(high), low.intersection(high), low.minus(high), low, high))
        .hasToString("[0-5, 2-3, 0-1, 0-3, 2-5]");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "-31,64|is not a list",
        "3-1|runs backwards",
        "0-2000000000|above the limit",
        "0,,1|is not a list",
        "99999999999999|above the limit"
      })
  void saysWhatIsWrongWithAList(String list, String cause) {
    assertThatThrownBy(() -> CpuSet.parse(list))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(cause);
  }
}
