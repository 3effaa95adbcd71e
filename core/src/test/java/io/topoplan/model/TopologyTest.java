package io.topoplan.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.topoplan.Fixtures;
import io.topoplan.input.InputException;
import java.util.List;
import java.util.stream.Stream;
import org.jgrapht.Graph;
import org.jgrapht.alg.connectivity.ConnectivityInspector;
import org.jgrapht.alg.flow.PushRelabelMFImpl;
import org.jgrapht.alg.shortestpath.DijkstraShortestPath;
import org.jgrapht.graph.AsWeightedGraph;
import org.junit.jupiter.api.Test;

class TopologyTest {
  @Test
  void dijkstraCrossesTheCubeMeshOnNvlink() {
    Graph<Vertex, Link> graph = Fixtures.matrix("dgx1-v100").graph();

    List<Link> route =
        DijkstraShortestPath.findPathBetween(graph, new GpuId(0), new GpuId(5)).getEdgeList();

    assertThat(route).hasSize(2).allMatch(link -> link.kind() == Link.Kind.NVLINK);
  }

  @Test
  void theMatrixKeepsItsOwnClassBesideTheGraph() {
    assertThat(Fixtures.matrix("dgx1-v100").path(new GpuId(5), new GpuId(0)).label())
        .isEqualTo("SYS");
  }

  @Test
  void linksBehindASwitchAreSharedNotSummed() {
    Graph<Vertex, Link> graph = Fixtures.matrix("dgx-a100").graph();
    Graph<Vertex, Link> nvlinks =
        new AsWeightedGraph<>(
            graph,
            link -> link.kind() == Link.Kind.NVLINK ? link.gigabytesPerSecond() : 0,
            false,
            false);

    assertThat(new PushRelabelMFImpl<>(nvlinks).getMaximumFlowValue(new GpuId(0), new GpuId(7)))
        .isEqualTo(300);
  }

  @Test
  void fourGpusAtNv6AreWiredDirectly() {
    assertThat(
            Fixtures.matrix("pcie-half-nvlink").links().stream()
                .filter(link -> link.kind() == Link.Kind.NVLINK))
        .hasSize(6)
        .allMatch(link -> link.b() instanceof GpuId);
  }

  @Test
  void gpusOnNodesWithoutNumbersAreStillConnected() throws InputException {
    Topology node = Fixtures.parse("GPU0 GPU1 CPU Affinity\nGPU0 X SYS 0-3\nGPU1 SYS X 4-7\n");

    assertThat(node.graph().vertexSet())
        .map(Vertex::toString)
        .containsExactly("GPU0", "GPU1", "NUMA?0", "NUMA?1");
    assertThat(new ConnectivityInspector<>(node.graph()).isConnected()).isTrue();
  }

  @Test
  void theGraphIsReadOnly() {
    Graph<Vertex, Link> graph = Fixtures.matrix("dgx2").graph();

    assertThatThrownBy(() -> graph.removeVertex(new GpuId(0)))
        .isInstanceOf(UnsupportedOperationException.class);
  }

  @Test
  void refusesAPathToADeviceThatItLacks() {
    Topology.Builder builder =
        Topology.builder()
            .gpus(List.of(Gpu.builder(new GpuId(0)).build()))
            .paths(List.of(DevicePath.builder(new GpuId(0), new GpuId(1), PathClass.PIX).build()));

    assertThatThrownBy(builder::build).hasMessage("the node has no GPU1");
  }

  @Test
  void addressesKeepWideDomainsAndSortByThem() {
    assertThat(
            Stream.of("10000:01:00.0", "00000000:3B:00.0", "3a:00.1")
                .map(PciAddress::parse)
                .sorted())
        .map(PciAddress::toString)
        .containsExactly("0000:3a:00.1", "0000:3b:00.0", "10000:01:00.0");
  }
}
