module example {
  requires io.topoplan.core;
}
