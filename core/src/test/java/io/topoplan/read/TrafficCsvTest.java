package io.topoplan.read;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Traffic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TrafficCsvTest {
  private static final Planner PLANNER = Planner.of(Fixtures.machine("dgx1-v100"));

  private static Plan plan(String csv) throws InputException {
    Traffic traffic = TrafficCsv.read(Source.of("t.csv", csv), 8);
    return PLANNER.plan(PlanRequest.builder().ranks(8).traffic(traffic).build()).planOrThrow();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "\uFEFFFrom,To,Bytes\r\n0,5,1500000\r\n0,1,2000\r\n,,\r\n",
        "sep=;\nfrom;to;bytes\n0;5;1.500.000\n0;1;2.000,00\n",
        "Traffic of \"job 7,,\n\n"
            + "\"from\",\"to\",\"bytes\"\n"
            + "\"0\",\"5\",\"1,500,000\"\n"
            + "0,1,\"2,000\"",
        "note\tbytes\tto\tfrom\nx\t1,5E+06\t5.0\t0\n\t2 000\t0\t1\n",
        "from,to,\"time,\nms\",bytes,calls\n0,5,1,1500000,1\n0,1,1,2000,900\n",
        "from, to, bytes\r0, 5, 1e6\r5, 0, 500000\r1, 0, 2000\r3, 3, 7\r"
      })
  void everySpellingGivesTheSamePlan(String csv) throws InputException {
    assertThat(plan(csv)).isEqualTo(plan("from,to,bytes\n0,5,1500000\n0,1,2000\n"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      value = {
        "0,8,1; '8' in the column to is beyond the job's ranks, which are 0 to 7",
        "-1,2,1; '-1' in the column from is negative",
        "0.5,2,1; '0.5' in the column from is not a whole number",
        "0,1,NaN; 'NaN' in the column bytes is not a number",
        "0,1,1e30; '1e30' in the column bytes is too large",
        "0,1,5.5; '5.5' in the column bytes is not a whole number",
        "#N/A,1,5; '#N/A' in the column from is not a number",
        "0,1; the column bytes is empty",
        "0,1,1,000; has more cells than the header",
        "0,1,\"5; a quoted cell is not closed"
      })
  void aFaultIsNamedWithItsLine(String row, String message) {
    assertThatThrownBy(() -> plan("title\nfrom,to,bytes\n0,1,1\n\n" + row + "\n"))
        .hasMessageStartingWith("t.csv:5: " + message);
  }

  @Test
  void oneCellSettlesTheMarksOfItsColumn() throws InputException {
    assertThat(plan("from,to,bytes\n0,5,1500.750\n0,1,900.250\n"))
        .isEqualTo(plan("from,to,bytes\n0,5,1501\n0,1,901\n"));
    assertThat(plan("from;to;bytes\n0;5;1.500.750\n0;1;900.250\n"))
        .isEqualTo(plan("from,to,bytes\n0,5,1500750\n0,1,900250\n"));
  }

  @Test
  void aColumnThatStaysAmbiguousOrMixesMarksIsRefusedAtItsCell() {
    assertThatThrownBy(() -> plan("from,to,bytes\n0,5,7\n0,1,900.250\n"))
        .hasMessageStartingWith("t.csv:3: '900.250' in the column bytes is ambiguous");
    assertThatThrownBy(() -> plan("from;to;bytes\n0;5;1500.75\n0;1;900,25\n"))
        .hasMessage(
            "t.csv:3: '900,25' in the column bytes has another decimal mark than '1500.75' on line"
                + " 2");
  }

  @Test
  void noRowOrDigitIsLostAroundTheHeader() {
    assertThatThrownBy(() -> plan("0,1,1000\nfrom,to,bytes\n1,2,500\n"))
        .hasMessageStartingWith("t.csv:1: is a row of numbers above the header");
    assertThatThrownBy(() -> plan("from,to,bytes,\n0,1,2,500\n"))
        .hasMessageStartingWith("t.csv:2: has more cells");
  }
}
