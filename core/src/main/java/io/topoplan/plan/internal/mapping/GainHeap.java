package io.topoplan.plan.internal.mapping;

/** A max-heap of the vertices that may move next, ordered by how much each would lower the cut. */
final class GainHeap {
  private final long[] gain;
  private final int[] heap;

  /** One more than each vertex's index in the heap; 0 if it is not there. */
  private final int[] position;

  private int size;

  GainHeap(long[] gain) {
    this.gain = gain;
    this.heap = new int[gain.length];
    this.position = new int[gain.length];
  }

  boolean isEmpty() {
    return size == 0;
  }

  long bestGain() {
    return size == 0 ? Long.MIN_VALUE : gain[heap[0]];
  }

  void clear() {
    while (size > 0) {
      position[heap[--size]] = 0;
    }
  }

  /** Adds a vertex, or notes that its gain has changed. */
  void offer(int vertex) {
    int at = position[vertex] == 0 ? size++ : position[vertex] - 1;
    while (at > 0 && gain[heap[(at - 1) / 2]] <= gain[vertex]) {
      put(heap[(at - 1) / 2], at);
      at = (at - 1) / 2;
    }
    sink(vertex, at);
  }

  int poll() {
    int top = heap[0];
    if (--size > 0) {
      sink(heap[size], 0);
    }
    position[top] = 0;
    return top;
  }

  private void sink(int vertex, int from) {
    int at = from;
    for (int child = 2 * at + 1; child < size; child = 2 * at + 1) {
      child += child + 1 < size && gain[heap[child + 1]] > gain[heap[child]] ? 1 : 0;
      if (gain[heap[child]] <= gain[vertex]) {
        break;
      }
      put(heap[child], at);
      at = child;
    }
    put(vertex, at);
  }

  private void put(int vertex, int at) {
    heap[at] = vertex;
    position[vertex] = at + 1;
  }
}
