package io.topoplan.model;

/** A vertex of the graph. Its {@code toString} is its name in reports and JSON. */
public sealed interface Vertex permits DeviceId, NumaId, Junction {
  /** Returns the number that tells this vertex from others of its kind. */
  int index();
}
