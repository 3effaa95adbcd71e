package io.topoplan.render.svg;

import io.topoplan.model.Device;
import io.topoplan.model.DevicePath;
import io.topoplan.model.GpuId;
import io.topoplan.model.Nic;
import io.topoplan.model.Topology;
import io.topoplan.render.svg.Svg.Box;
import io.topoplan.render.svg.Svg.Font;
import io.topoplan.render.text.Labels;
import java.util.ArrayList;
import java.util.List;

/** Draws the matrix: a row for each GPU, a column for each GPU and NIC. Nearer is darker. */
public final class HeatMap {
  private static final double ROW_LABEL_WIDTH = 50;
  private static final double MAX_HEADING_LENGTH = 100;
  private static final int MAX_NICS = 32;

  /** With more GPUs the cells shrink, and their colour alone tells the class. */
  private static final int MAX_LABELLED = 24;

  private HeatMap() {}

  public static Svg draw(Topology topology) {
    List<Nic> physical = topology.nics().stream().filter(nic -> !nic.virtualFunction()).toList();
    List<Device> columns = new ArrayList<>(topology.gpus());
    columns.addAll(
        physical.size() <= MAX_NICS
            ? physical
            : topology.jobNics().stream().limit(MAX_NICS).toList());
    boolean labelled = topology.gpus().size() <= MAX_LABELLED;
    double width = labelled ? 40 : 13;
    double height = labelled ? 22 : 13;
    List<String> headings =
        columns.stream()
            .map(device -> device instanceof Nic nic ? nic.label() : device.id().toString())
            .map(name -> Font.PLAIN.fit(name, MAX_HEADING_LENGTH))
            .toList();
    double longest = headings.stream().mapToDouble(Font.PLAIN::width).max().orElse(0);
    boolean upright = longest > width;
    double top = 6 + (upright ? longest : 10);
    int widest = topology.paths().stream().mapToInt(DevicePath::links).max().orElse(0);

    Svg svg = new Svg();
    for (int column = 0; column < columns.size(); column++) {
      Device to = columns.get(column);
      double x = ROW_LABEL_WIDTH + column * width + (to instanceof Nic ? 8 : 0);
      if (upright) {
        svg.upright(x + width / 2 + 3, top - 5, headings.get(column), Font.PLAIN);
      } else {
        svg.centred(x + width / 2, top - 5, headings.get(column), Font.PLAIN);
      }
      for (int row = 0; row < topology.gpus().size(); row++) {
        GpuId from = topology.gpus().get(row).id();
        Box cell = new Box(x, top + row * height, width - 2, height - 2);
        double baseline = cell.y() + height / 2 + 2.5;
        if (column == 0) {
          svg.text(8, baseline, from.toString(), Font.PLAIN);
        }
        if (!from.equals(to.id())) {
          DevicePath path = topology.path(from, to.id());
          String bandwidth =
              path.gigabytesPerSecond()
                  .map(figure -> ", " + Labels.decimal(figure) + " GB/s")
                  .orElse("");
          svg.tile(
              cell,
              Palette.path(path.pathClass(), path.links() == widest),
              from + " to " + headings.get(column) + ": " + path.label() + bandwidth);
          if (labelled) {
            svg.centred(cell.centre(), baseline, path.label(), Font.PLAIN);
          }
        }
      }
    }
    return svg;
  }
}
