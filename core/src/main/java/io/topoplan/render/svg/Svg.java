package io.topoplan.render.svg;

import static io.topoplan.render.text.Labels.decimal;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.xml.XmlEscapers;
import java.util.Arrays;
import java.util.List;

/** An SVG drawing that grows to hold what is drawn on it. */
public final class Svg {
  /** The kinds of text. */
  public enum Font {
    TITLE(15, Palette.INK, " font-weight=\"bold\""),
    NAME(12, Palette.INK, " font-weight=\"bold\""),
    ALERT(10, Palette.BOTTLENECK, " font-weight=\"bold\""),
    PLAIN(10, Palette.INK, ""),
    FAINT(10, Palette.FAINT_INK, "");

    private final int size;
    private final String colour;
    private final String extra;

    Font(int size, String colour, String extra) {
      this.size = size;
      this.colour = colour;
      this.extra = extra;
    }

    /**
     * Estimates the width of a text. No font is embedded, so this allows for the widest common one,
     * DejaVu Sans.
     */
    double width(String text) {
      return text.length() * size * (extra.isEmpty() ? 0.62 : 0.69);
    }

    String fit(String text, double room) {
      return Ascii.truncate(text, Math.max(2, (int) (room / width("m"))), "\u2026");
    }
  }

  /** A rectangle. */
  record Box(double x, double y, double width, double height) {
    double centre() {
      return x + width / 2;
    }

    double right() {
      return x + width;
    }

    public double bottom() {
      return y + height;
    }
  }

  record Point(double x, double y) {
    String text() {
      return decimal(x) + " " + decimal(y);
    }
  }

  record Pen(String colour, double width) {}

  private static final int MARGIN = 16;

  private final StringBuilder lines = new StringBuilder();
  private final StringBuilder shapes = new StringBuilder();
  private double right;
  private double bottom;

  public static String escape(String text) {
    return XmlEscapers.xmlAttributeEscaper().escape(text);
  }

  double right() {
    return right;
  }

  public double bottom() {
    return bottom;
  }

  private void cover(double x, double y) {
    right = Math.max(right, x);
    bottom = Math.max(bottom, y);
  }

  /** Draws a box behind every line. */
  void backdrop(Box box, String fill) {
    lines.insert(0, rectangle(box, 8, "fill=\"" + fill + "\"", ""));
  }

  /** Draws an outlined box, dashed if it is inferred, with text to show on hovering. */
  void box(Box box, String fill, boolean dashed, String hover) {
    String outline =
        " stroke=\"" + Palette.LINE + "\"" + (dashed ? " stroke-dasharray=\"4 3\"" : "");
    shapes.append(rectangle(box, 4, "fill=\"" + fill + "\"" + outline, hover));
  }

  void outline(Box box, Pen pen) {
    shapes.append(
        rectangle(
            box,
            1.5,
            "fill=\"none\" stroke=\""
                + pen.colour
                + "\" stroke-width=\""
                + decimal(pen.width)
                + "\"",
            ""));
  }

  void tile(Box box, String fill, String hover) {
    shapes.append(rectangle(box, 1.5, "fill=\"" + fill + "\"", hover));
  }

  private String rectangle(Box box, double radius, String paint, String hover) {
    cover(box.right(), box.bottom());
    String end = hover.isEmpty() ? "/>\n" : "><title>" + escape(hover) + "</title></rect>\n";
    String position = "x=\"%s\" y=\"%s\"".formatted(decimal(box.x), decimal(box.y));
    String size = "width=\"%s\" height=\"%s\"".formatted(decimal(box.width), decimal(box.height));
    return "<rect %s %s rx=\"%s\" %s%s".formatted(position, size, decimal(radius), paint, end);
  }

  /** Draws straight segments through the points. Lines lie behind boxes. */
  void line(Pen pen, Point... points) {
    Arrays.stream(points).forEach(point -> cover(point.x, point.y));
    stroke("L", pen, points);
  }

  /** Draws a cubic curve from its start, two control points and end. It does not grow the page. */
  void curve(Pen pen, Point... points) {
    stroke("C", pen, points);
  }

  private void stroke(String command, Pen pen, Point... points) {
    String rest = Arrays.stream(points).skip(1).map(Point::text).collect(joining(" "));
    lines.append(
        "<path d=\"M%s %s%s\" fill=\"none\" stroke=\"%s\" stroke-width=\"%s\"/>\n"
            .formatted(points[0].text(), command, rest, pen.colour, decimal(pen.width)));
  }

  /** Grows the drawing down to {@code y}. */
  void reach(double y) {
    cover(0, y);
  }

  public void text(double x, double baseline, String text, Font font) {
    cover(x + font.width(text), baseline + 3);
    write(x, baseline, text, font, "");
  }

  void centred(double x, double baseline, String text, Font font) {
    cover(x + font.width(text) / 2, baseline + 3);
    write(x, baseline, text, font, " text-anchor=\"middle\"");
  }

  /** Writes upwards from the given point. */
  void upright(double x, double y, String text, Font font) {
    write(x, y, text, font, " transform=\"rotate(-90 " + decimal(x) + " " + decimal(y) + ")\"");
  }

  /** Writes upwards so as to end at the given point. */
  void hanging(double x, double y, String text, Font font) {
    cover(x, y + font.width(text));
    write(
        x,
        y,
        text,
        font,
        " text-anchor=\"end\" transform=\"rotate(-90 " + decimal(x) + " " + decimal(y) + ")\"");
  }

  /** Places the parts from left to right, in as many rows as they need. */
  void flow(List<Svg> parts, double left, double top, double width, double gap) {
    double x = left;
    double y = top;
    for (Svg part : parts) {
      if (x > left && x + part.right() > left + width) {
        x = left;
        y = bottom + gap;
      }
      place(part, x, y);
      x += part.right() + gap;
    }
  }

  private void write(double x, double baseline, String text, Font font, String extra) {
    String style = "font-size=\"" + font.size + "\" fill=\"" + font.colour + "\"" + font.extra;
    shapes.append(
        "<text x=\"%s\" y=\"%s\" %s%s>%s</text>\n"
            .formatted(decimal(x), decimal(baseline), style, extra, escape(text)));
  }

  public void place(Svg part, double x, double y) {
    cover(x + part.right, y + part.bottom);
    shapes.append("<g transform=\"translate(" + new Point(x, y).text() + ")\">\n");
    shapes.append(part.lines).append(part.shapes).append("</g>\n");
  }

  public String document(String description) {
    long width = (long) Math.ceil(right) + 2 * MARGIN;
    long height = (long) Math.ceil(bottom) + 2 * MARGIN;
    return """
    <svg xmlns="http://www.w3.org/2000/svg" width="%1$s" height="%2$s" viewBox="0 0 %1$s %2$s" \
    role="img" aria-label="%3$s" font-family="Helvetica, Arial, sans-serif">
    <rect width="100%%" height="100%%" fill="%4$s"/>
    <g transform="translate(%5$s %5$s)">
    %6$s%7$s</g>
    </svg>
    """
        .formatted(width, height, escape(description), Palette.PAPER, MARGIN, lines, shapes);
  }
}
