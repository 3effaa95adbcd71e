/**
 * Reads a GPU node's topology and plans GPUs, cores, memory and NICs for a job.
 *
 * <p>Read a node with {@link io.topoplan.read.TopologyReader}, then ask a {@link
 * io.topoplan.plan.Planner}. The exported packages are the API.
 */
@org.jspecify.annotations.NullMarked
module io.topoplan.core {
  requires transitive org.jgrapht.core;
  requires static transitive org.jspecify;
  requires com.fasterxml.jackson.databind;
  requires com.fasterxml.jackson.dataformat.yaml;
  requires com.google.common;
  requires com.sun.jna;
  requires java.xml;
  requires org.apache.commons.compress;
  requires org.apache.commons.csv;

  exports io.topoplan.audit;
  exports io.topoplan.host;
  exports io.topoplan.input;
  exports io.topoplan.json;
  exports io.topoplan.launch;
  exports io.topoplan.model;
  exports io.topoplan.plan;
  exports io.topoplan.read;
  exports io.topoplan.slurm;
}
