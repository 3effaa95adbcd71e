package io.topoplan.slurm;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Strings;
import java.util.List;
import java.util.Random;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class HostListTest {
  @Test
  void expandsRangesKeepingTheirPadding() {
    assertThat(HostList.expand("gpu[08-10,3],login r[1-2]n[1-2]"))
        .containsExactly(
            "gpu08", "gpu09", "gpu10", "gpu3", "login", "r1n1", "r1n2", "r2n1", "r2n2");
  }

  /** As {@code scontrol show hostnames} of 22.05, 24.11 and 26.05 prints them. */
  @Test
  void expandsThreeBracketsInSlurmsOrder() {
    assertThat(String.join(" ", HostList.expand("a[1-2]b[1-2]c[1-2]")))
        .isEqualTo("a1b1c1 a1b1c2 a2b1c1 a2b1c2 a1b2c1 a1b2c2 a2b2c1 a2b2c2");
  }

  @Test
  void collapsesRuns() {
    assertThat(HostList.collapse(List.of("n10", "n9", "gpu02", "gpu01", "gpu04", "login", "x7")))
        .isEqualTo("gpu[01-02,04],login,n[9-10],x7");
  }

  @Property(tries = 300, seed = "7")
  void aCollapsedListExpandsToTheSameNames(@ForAll Random random) {
    Set<String> names =
        random
            .ints(30, 0, 120)
            .mapToObj(
                n ->
                    "ab".charAt(random.nextInt(2))
                        + Strings.padStart("" + n, random.nextInt(4), '0'))
            .collect(toSet());

    assertThat(HostList.expand(HostList.collapse(names)))
        .containsExactlyInAnyOrderElementsOf(names);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "n[1-999999999]|at most 100000",
        "n[1-999][1-999]|at most 100000",
        "n[1-3|do not match",
        "n[3-1]|backwards",
        "n[a]|not a number"
      })
  void refusesWhatMakesNoSense(String list, String cause) {
    assertThatThrownBy(() -> HostList.expand(list)).hasMessageContaining(cause);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "a b", "a\nNodeName=b", "a=b", "a#", "a,b", "default", "-x"})
  void aNameCannotAddAKeyOrALine(String name) {
    assertThatThrownBy(() -> HostList.checkName(name)).hasMessageContaining("cannot be a name");
  }
}
