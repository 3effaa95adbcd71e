package io.topoplan.input;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.topoplan.model.Diagnostic;
import io.topoplan.model.Topology;
import io.topoplan.read.TopologyReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** What happens to text on its way to topoplan never makes a machine smaller in silence. */
class EveryReaderPropertyTest {
  @Provide
  Arbitrary<String> prefixes() {
    Arbitrary<String> host =
        Arbitraries.of("gpu01", "Node7", "alpha", "n1.rack2", "10.0.0.5").map(name -> name + ": ");
    Arbitrary<String> task =
        Arbitraries.integers()
            .between(0, 999)
            .map(number -> String.format(Locale.ROOT, "%3d: ", number));
    Arbitrary<String> others =
        Arbitraries.of(
            "2026-03-04T10:11:12.000001234Z ",
            "[pod/trainer-0/main] ",
            "2026-03-04T10:11:12+01:00 stdout F ",
            "[1,0]<stdout>:",
            "> ");
    return Arbitraries.oneOf(
        host, task, others, host.flatMap(outer -> others.map(inner -> outer + inner)));
  }

  @Property(seed = "1", tries = 400)
  void aPrefixOnEveryLineChangesNothing(
      @ForAll TextSample sample, @ForAll("prefixes") String prefix) throws InputException {
    assertThat(sample.read(prefixed(sample.text, prefix))).isEqualTo(sample.read(sample.text));
  }

  @Provide
  Arbitrary<String> messages() {
    return Arbitraries.of(
        "srun: job 12 has been allocated resources",
        "srun: job 12 queued and waiting for resources\nsrun: job 12 has been allocated resources",
        "WARNING: infoROM is corrupted at gpu 0000:18:00.0",
        "Connection to gpu01 closed.",
        "3 updates can be applied immediately.",
        "2026/03/04 10:11:12 starting, please wait",
        "user@login:~$");
  }

  @Property(seed = "2", tries = 1500)
  void readersReadOnPastAnotherProgramsMessage(
      @ForAll TextSample sample,
      @ForAll("messages") String message,
      @ForAll int place,
      @ForAll boolean underPdsh)
      throws InputException {
    Assume.that(!sample.isStrict());
    String text = underPdsh ? prefixed(sample.text, "gpu01: ") : sample.text;

    assertThat(sample.read(withLine(text, place, message))).isEqualTo(sample.read(sample.text));
  }

  @Provide
  Arbitrary<String> foreignLines() {
    return Arbitraries.oneOf(
        messages(),
        Arbitraries.strings().withChars(" abcxyzGPU019:,.-#|\"[]()").ofMaxLength(30),
        Arbitraries.of("77", "...", "----", "Model: 85", "[...]"));
  }

  @Property(seed = "3", tries = 3000)
  void anyForeignLineChangesNothingOrDrawsAMessage(
      @ForAll TextSample sample, @ForAll("foreignLines") String line, @ForAll int place)
      throws InputException {
    Object expected = sample.read(sample.text);
    String text = withLine(sample.text, place, line);
    Object found;
    try {
      found = sample.read(text);
    } catch (InputException refused) {
      assertThat(refused.line()).as(refused.getMessage()).isPresent();
      return;
    }
    if (!found.equals(expected)) {
      assertThat(found).as(text).isInstanceOf(Topology.class);
      assertThat(TopologyReader.parse(text).diagnostics())
          .as(text)
          .anyMatch(each -> each.kind() == Diagnostic.Kind.SKIPPED);
      assertThat(((Topology) found).gpus()).hasSameSizeAs(((Topology) expected).gpus());
      assertThat(
              ((Topology) found).cpus().online().containsAll(((Topology) expected).cpus().online()))
          .isTrue();
    }
  }

  private static String prefixed(String text, String prefix) {
    return text.lines().map(line -> prefix + line + "\n").collect(joining());
  }

  private static String withLine(String text, int place, String line) {
    List<String> lines = new ArrayList<>(text.lines().toList());
    lines.add(Math.floorMod(place, lines.size() + 1), line);
    return String.join("\n", lines) + "\n";
  }
}
