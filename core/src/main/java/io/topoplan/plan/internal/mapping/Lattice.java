package io.topoplan.plan.internal.mapping;

/** A graph whose ranks have coordinates, and whose every edge runs along one axis. */
final class Lattice {
  /** One axis, with the mean traffic between two ranks at each distance along it. */
  static final class Axis {
    final int extent;
    final int[] coordinate;

    /** Running sums over the distances, of traffic and of traffic times distance. */
    private final double[] traffic;

    private final double[] moment;

    Axis(int[] coordinate, double[] trafficAtDistance) {
      this.extent = trafficAtDistance.length;
      this.coordinate = coordinate;
      this.traffic = new double[extent];
      this.moment = new double[extent];
      for (int distance = 1; distance < extent; distance++) {
        traffic[distance] = traffic[distance - 1] + trafficAtDistance[distance];
        moment[distance] = moment[distance - 1] + trafficAtDistance[distance] * distance;
      }
    }

    /** Returns the traffic for each rank that stays inside a run of this length. */
    double keptIn(double length) {
      int farthest = Math.min(extent - 1, (int) length);
      return traffic[farthest] - moment[farthest] / length;
    }
  }

  final int size;
  final Axis[] axes;

  /** Whether traffic depends only on axis and distance, so that coordinates tell all. */
  final boolean regular;

  Lattice(int size, Axis[] axes, boolean regular) {
    this.size = size;
    this.axes = axes;
    this.regular = regular;
  }
}
