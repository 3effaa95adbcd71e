package io.topoplan.render;

import static java.util.stream.Collectors.joining;

import io.topoplan.render.svg.Svg;
import io.topoplan.render.text.Page;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** A report as one HTML file that loads nothing and runs no script. */
public final class HtmlPage implements Page {
  private static final String STYLE =
      """
      body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #fff; margin: 2rem; }
      h1 { font-size: 1.35rem; } h2 { font-size: 1.05rem; margin: 1.8rem 0 .4rem; }
      figure { margin: 1.2rem 0; } svg { max-width: 100%; height: auto; }
      table { border-collapse: collapse; margin: 1.2rem 0; font-variant-numeric: tabular-nums; }
      th, td { text-align: left; padding: .2rem 1.4rem .2rem 0; border-bottom: 1px solid #e4e7eb; }
      td { overflow-wrap: anywhere; } th { color: #52606d; } ul { margin: 0; max-width: 60rem; }
      h3 { font-size: .85rem; color: #52606d; margin: .6rem 0 .2rem; } p { margin: 0; max-width: 60rem; }
      pre { background: #f0f2f5; padding: .5rem; margin: 0; max-width: 60rem; white-space: pre-wrap; }
      code { background: #f0f2f5; padding: 0 .25rem; border-radius: 3px; }
      """;

  private final StringBuilder body = new StringBuilder();
  private final List<String> figures;
  private String documentTitle = "";

  /** Starts a page. The figures, which are SVG, go under the first title. */
  public HtmlPage(List<String> figures) {
    this.figures = figures;
  }

  @Override
  public void title(String title) {
    if (!body.isEmpty()) {
      body.append("<h2>" + prose(title) + "</h2>\n");
      return;
    }
    documentTitle = Svg.escape(title);
    body.append("<h1>" + documentTitle + "</h1>\n");
    figures.forEach(figure -> body.append("<figure>\n" + figure + "</figure>\n"));
  }

  @Override
  public void table(List<String> headings, List<List<String>> rows) {
    int[] columns =
        IntStream.range(0, headings.size())
            .filter(column -> rows.stream().anyMatch(row -> !row.get(column).isEmpty()))
            .toArray();
    if (columns.length > 0) {
      body.append("<table>\n").append(row("th", headings, columns));
      rows.forEach(cells -> body.append(row("td", cells, columns)));
      body.append("</table>\n");
    }
  }

  private static String row(String tag, List<String> cells, int[] columns) {
    return Arrays.stream(columns)
        .mapToObj(column -> "<" + tag + ">" + Svg.escape(cells.get(column)) + "</" + tag + ">")
        .collect(joining("", "<tr>", "</tr>\n"));
  }

  @Override
  public void section(String heading, List<String> items) {
    if (!items.isEmpty()) {
      title(heading);
      body.append(
          items.stream()
              .map(item -> "<li>" + prose(item) + "</li>\n")
              .collect(joining("", "<ul>\n", "</ul>\n")));
    }
  }

  @Override
  public void paragraph(String text) {
    body.append("<p>" + prose(text) + "</p>\n");
  }

  @Override
  public void verbatim(String label, List<String> lines) {
    String text = lines.stream().map(Svg::escape).collect(joining("\n"));
    body.append("<h3>" + label + "</h3>\n<pre>" + text + "</pre>\n");
  }

  private static String prose(String text) {
    return Svg.escape(text).replaceAll("`([^`]*)`", "<code>$1</code>");
  }

  @Override
  public String toString() {
    return "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        + "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        + ("<title>" + documentTitle + "</title>\n<style>\n" + STYLE + "</style>\n</head>\n")
        + ("<body>\n" + body + "</body>\n</html>\n");
  }
}
