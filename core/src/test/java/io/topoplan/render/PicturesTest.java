package io.topoplan.render;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import io.topoplan.Fabrics;
import io.topoplan.Fixtures;
import io.topoplan.Workloads;
import io.topoplan.audit.Audit;
import io.topoplan.model.Cluster;
import io.topoplan.model.Topology;
import io.topoplan.plan.ClusterPlanner;
import io.topoplan.plan.Plan;
import io.topoplan.plan.PlanRequest;
import io.topoplan.plan.Planner;
import io.topoplan.plan.Traffic;
import io.topoplan.render.svg.Palette;
import io.topoplan.slurm.HostList;
import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PicturesTest {
  private static final String HOSTILE = "</title><script>alert(\"x\")</script>&\033[31m";

  /** Measures the page as laid out, and writes each fault into the title. */
  private static final String INSPECTOR =
      """
      <script>
      const faults = [];
      for (const svg of document.querySelectorAll('svg')) {
        const frame = svg.getBoundingClientRect();
        const texts = [...svg.querySelectorAll('text')].map(t => [t.textContent, t.getBoundingClientRect()]);
        texts.forEach(([words, a], i) => {
          if (a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom) faults.push('outside ' + words);
          if (Math.min(a.height, a.width) < 8 && words.length > 1) faults.push('small ' + words);
          texts.slice(0, i).forEach(([others, b]) => {
            if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1) faults.push(words + ' on ' + others);
          });
        });
      }
      document.title = 'faults: [' + faults + '], loaded: ' + performance.getEntriesByType('resource').length + ', figures: ' + document.querySelectorAll('svg').length;
      </script>
      """;

  private static Topology hostile() {
    Topology node = Fixtures.machine("dgx1-v100");
    return node.toBuilder()
        .hostName(HOSTILE)
        .gpus(node.gpus().stream().map(gpu -> gpu.toBuilder().model(HOSTILE).build()).toList())
        .nics(node.nics().stream().map(nic -> nic.toBuilder().name(HOSTILE).build()).toList())
        .build();
  }

  private static Plan plan(Topology node) {
    return Planner.of(node).plan(PlanRequest.of(2)).planOrThrow();
  }

  @Test
  void namesStayText() throws Exception {
    Topology node = hostile();
    byte[] svg = Pictures.svg(node, plan(node)).getBytes(UTF_8);

    assertThat(
            DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(new ByteArrayInputStream(svg))
                .getElementsByTagName("script")
                .getLength())
        .isZero();
    assertThat(Pictures.html(node) + Pictures.html(node, plan(node)))
        .doesNotContain("<script")
        .contains("&lt;script&gt;");
    assertThat(Pictures.dot(node)).contains("alert(\\\"x\\\")");
    assertThat(TextReports.plain().summary(node) + TextReports.plain().plan(plan(node)))
        .doesNotContain("\033");
  }

  @Test
  void aRankHasOneColourOnItsGpuAndItsCores() {
    Topology node = Fixtures.machine("dgx1-v100");

    String svg = Pictures.svg(node, plan(node));

    assertThat(
            Pattern.compile("fill=\"" + Palette.rank(1) + "\"[^>]*><title>([^<]*)")
                .matcher(svg)
                .results()
                .map(found -> found.group(1)))
        .hasSize(11)
        .contains("GPU3", "CPUs 10,50", "CPUs 19,59");
  }

  @Test
  void dotHasAnEdgeForEachLink() {
    Topology node = Fixtures.machine("dgx1-v100");

    assertThat(Pictures.dot(node).lines().filter(line -> line.contains(" -- ")))
        .hasSameSizeAs(node.links());
  }

  @Tag("browser")
  @ParameterizedTest
  @ValueSource(strings = {"rtx2080ti-bridged", "dgx1-v100", "dgx2", "h100-18-nics"})
  void thePageIsLegibleInChromium(String machine, @TempDir Path folder) throws Exception {
    Topology node = Fixtures.machine(machine);

    assertThat(inspect(Pictures.html(node, plan(node)), folder))
        .isEqualTo("faults: [], loaded: 0, figures: 2");
  }

  @Tag("browser")
  @Test
  void aClusterAndAnAuditAreLegibleToo(@TempDir Path folder) throws Exception {
    Topology node = Fixtures.machine("dgx1-v100");
    Cluster cluster = Workloads.cluster(node, 20, 6);
    Plan plan =
        ClusterPlanner.of(cluster)
            .plan(PlanRequest.builder().traffic(Traffic.pattern("stencil:4x5x7")).build())
            .planOrThrow();
    assertThat(inspect(Pictures.html(cluster, plan), folder))
        .isEqualTo("faults: [], loaded: 0, figures: 4");
    assertThat(inspect(Pictures.html(Audit.create().node(node).plan(plan).run()), folder))
        .isEqualTo("faults: [], loaded: 0, figures: 1");
  }

  @Tag("browser")
  @ParameterizedTest
  @ValueSource(ints = {50, 1_000})
  void aFabricWithFaultsIsLegible(int hosts, @TempDir Path folder) throws Exception {
    Fabrics fabric =
        Fabrics.large(hosts)
            .swap("gpu05 mlx5_2", "gpu05 mlx5_3")
            .pull("gpu06 mlx5_0", 1)
            .pull("g1-r4", 2);

    assertThat(inspect(Pictures.html(fabric.network(), HostList::collapse), folder))
        .isEqualTo("faults: [], loaded: 0, figures: 1");
  }

  @Tag("browser")
  @Test
  void theInspectionCanFail(@TempDir Path folder) throws Exception {
    String page =
        Pictures.html(Fixtures.machine("dgx1-v100"))
            .replace("font-size=\"10\"", "font-size=\"30\"");

    assertThat(inspect(page, folder)).contains(" on ");
  }

  private static String inspect(String html, Path folder) throws Exception {
    Path page =
        Files.writeString(
            folder.resolve("page.html"), html.replace("</body>", INSPECTOR + "</body>"));
    List<String> command =
        Lists.newArrayList(
            "chromium",
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--window-size=1440,900",
            "--user-data-dir=" + folder.resolve("profile"),
            "--dump-dom",
            page.toUri().toString());
    if (System.getProperty("user.name").equals("root")) {
      command.add("--no-sandbox");
    }
    Path dom = folder.resolve("dom.html");
    Process chromium =
        new ProcessBuilder(command)
            .redirectOutput(dom.toFile())
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    assertThat(chromium.waitFor(2, TimeUnit.MINUTES)).isTrue();
    return Files.readString(dom).replaceFirst("(?s).*?<title>(.*?)</title>.*", "$1");
  }
}
