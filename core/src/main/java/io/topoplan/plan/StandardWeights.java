package io.topoplan.plan;

import io.topoplan.model.DevicePath;
import io.topoplan.model.internal.LinkRates;

/** The one instance of {@link PathWeights#standard}, by which a planner knows it. */
enum StandardWeights implements PathWeights {
  INSTANCE;

  @Override
  public int weight(DevicePath path) {
    return LinkRates.weight(path);
  }
}
