package io.topoplan.render.svg;

import com.google.common.base.Ascii;
import com.google.common.xml.XmlEscapers;
import io.topoplan.render.text.Labels;

/** An SVG drawing that grows to hold what is drawn on it. */
public final class Svg {
  /** The kinds of text. */
  public enum Font {
    TITLE(15, Palette.INK, " font-weight=\"bold\""),
    NAME(12, Palette.INK, " font-weight=\"bold\""),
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

  private static String number(double value) {
    return Labels.decimal(value);
  }

  /** Draws a box behind every line. */
  void backdrop(Box box, String fill) {
    lines.insert(0, rectangle(box, 8, "fill=\"" + fill + "\"", ""));
  }

  /** Draws an outlined box, dashed if it is inferred, with text to show on hovering. */
  void box(Box box, String fill, boolean dashed, String hover) {
    String paint =
        "fill=\""
            + fill
            + "\" stroke=\""
            + Palette.LINE
            + "\""
            + (dashed ? " stroke-dasharray=\"4 3\"" : "");
    shapes.append(rectangle(box, 4, paint, hover));
  }

  void tile(Box box, String fill, String hover) {
    shapes.append(rectangle(box, 1.5, "fill=\"" + fill + "\"", hover));
  }

  private String rectangle(Box box, double radius, String paint, String hover) {
    cover(box.right(), box.bottom());
    return "<rect x=\""
        + number(box.x())
        + "\" y=\""
        + number(box.y())
        + "\" width=\""
        + number(box.width())
        + "\" height=\""
        + number(box.height())
        + "\" rx=\""
        + number(radius)
        + "\" "
        + paint
        + (hover.isEmpty() ? "/>\n" : "><title>" + escape(hover) + "</title></rect>\n");
  }

  /** Draws straight segments through the points, given as x, y, x, y. Lines lie behind boxes. */
  void line(String colour, double width, double... points) {
    stroke("L", colour, width, points);
  }

  /** Draws a cubic curve from its start, two control points and end. It claims no room. */
  void curve(String colour, double width, double... points) {
    stroke("C", colour, width, points);
  }

  private void stroke(String command, String colour, double width, double... points) {
    StringBuilder data = new StringBuilder("M");
    for (int i = 0; i < points.length; i += 2) {
      data.append(i == 2 ? command : "")
          .append(number(points[i]))
          .append(' ')
          .append(number(points[i + 1]))
          .append(' ');
      if (command.equals("L")) {
        cover(points[i], points[i + 1]);
      }
    }
    lines.append(
        "<path d=\""
            + data.toString().strip()
            + "\" fill=\"none\" stroke=\""
            + colour
            + "\" stroke-width=\""
            + number(width)
            + "\"/>\n");
  }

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
    write(x, y, text, font, " transform=\"rotate(-90 " + number(x) + " " + number(y) + ")\"");
  }

  private void write(double x, double baseline, String text, Font font, String extra) {
    shapes.append(
        "<text x=\""
            + number(x)
            + "\" y=\""
            + number(baseline)
            + "\" font-size=\""
            + font.size
            + "\" fill=\""
            + font.colour
            + "\""
            + font.extra
            + extra
            + ">"
            + escape(text)
            + "</text>\n");
  }

  public void place(Svg part, double x, double y) {
    cover(x + part.right, y + part.bottom);
    shapes
        .append("<g transform=\"translate(" + number(x) + " " + number(y) + ")\">\n")
        .append(part.lines)
        .append(part.shapes)
        .append("</g>\n");
  }

  public String document(String description) {
    long width = (long) Math.ceil(right) + 2 * MARGIN;
    long height = (long) Math.ceil(bottom) + 2 * MARGIN;
    return "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\""
        + width
        + "\" height=\""
        + height
        + "\" viewBox=\"0 0 "
        + width
        + " "
        + height
        + "\" role=\"img\" aria-label=\""
        + escape(description)
        + "\" font-family=\"Helvetica, Arial, sans-serif\">\n"
        + ("<rect width=\"100%\" height=\"100%\" fill=\"" + Palette.PAPER + "\"/>\n")
        + ("<g transform=\"translate("
            + MARGIN
            + " "
            + MARGIN
            + ")\">\n"
            + lines
            + shapes
            + "</g>\n</svg>\n");
  }
}
