package io.topoplan.json.internal;

import com.google.common.base.Strings;
import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.model.Assumption;
import io.topoplan.model.DeviceId;
import io.topoplan.model.DevicePath;
import io.topoplan.model.Diagnostic;
import io.topoplan.model.GpuId;
import io.topoplan.model.Junction;
import io.topoplan.model.Link;
import io.topoplan.model.NicId;
import io.topoplan.model.NumaId;
import io.topoplan.model.PathClass;
import io.topoplan.model.Vertex;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Writes and reads the values that several formats hold. */
final class CommonCodec {
  private static final Pattern VERTEX = Pattern.compile("([A-Z?]+)(\\d{1,4})");

  private CommonCodec() {}

  static JsonObject write(DevicePath path) {
    return new JsonObject()
        .put("a", path.a())
        .put("b", path.b())
        .put("class", path.pathClass() == PathClass.UNKNOWN ? null : path.label())
        .put("gigabytesPerSecond", path.gigabytesPerSecond())
        .put("bandwidthAssumed", path.bandwidthAssumed())
        .put("bandwidthMeasured", path.bandwidthMeasured())
        .put("links", path.links())
        .put("pcieClass", path.pcieClass().map(PathClass::name))
        .put("healthPercent", path.healthPercent())
        .put("peerAccess", path.peerAccess());
  }

  static DevicePath path(JsonValue json) throws InputException {
    String label = json.get("class").optional(JsonValue::string).orElse("UNKNOWN");
    boolean ofVendor = label.startsWith("LINK");
    Integer width =
        ofVendor || label.startsWith("NV")
            ? Ints.tryParse(label.substring(ofVendor ? 4 : 2))
            : null;
    PathClass pathClass =
        width != null
            ? (ofVendor ? PathClass.VENDOR_LINK : PathClass.NVLINK)
            : json.get("class").optional(CommonCodec::pathClass).orElse(PathClass.UNKNOWN);
    int links =
        width != null
            ? width
            : json.get("links").optional(JsonValue::index).orElse(pathClass.isFabric() ? 1 : 0);
    return DevicePath.builder(device(json.get("a")), device(json.get("b")), pathClass)
        .links(links)
        .gigabytesPerSecond(json.get("gigabytesPerSecond").orNull(JsonValue::number))
        .bandwidthAssumed(json.get("bandwidthAssumed").bool(false))
        .bandwidthMeasured(json.get("bandwidthMeasured").bool(false))
        .pcieClass(json.get("pcieClass").orNull(CommonCodec::pathClass))
        .healthPercent(json.get("healthPercent").optional(JsonValue::index).orElse(100))
        .peerAccess(json.get("peerAccess").orNull(JsonValue::bool))
        .build();
  }

  private static PathClass pathClass(JsonValue json) throws InputException {
    return json.constant(PathClass.class);
  }

  static JsonObject write(Assumption assumption) {
    return new JsonObject()
        .put("fact", assumption.fact())
        .put("text", assumption.text())
        .put("settledBy", Strings.emptyToNull(assumption.settledBy()));
  }

  static Assumption assumption(JsonValue json) throws InputException {
    return Assumption.of(
        json.get("fact").constant(Assumption.Fact.class),
        json.get("text").string(),
        json.get("settledBy").optional(JsonValue::string).orElse(""));
  }

  static JsonObject write(Diagnostic diagnostic) {
    return new JsonObject().put("kind", diagnostic.kind()).put("text", diagnostic.text());
  }

  static Diagnostic diagnostic(JsonValue json) throws InputException {
    return Diagnostic.of(
        json.get("kind").constant(Diagnostic.Kind.class), json.get("text").string());
  }

  static NumaId numaId(JsonValue json) throws InputException {
    return new NumaId(json.index());
  }

  private static DeviceId device(JsonValue json) throws InputException {
    if (vertex(json) instanceof DeviceId device) {
      return device;
    }
    throw json.error("must be a GPU or a NIC");
  }

  private static Vertex vertex(JsonValue json) throws InputException {
    Matcher name = VERTEX.matcher(json.string());
    if (name.matches()) {
      int index = Integer.parseInt(name.group(2));
      List<Vertex> candidates =
          new ArrayList<>(List.of(new GpuId(index), new NicId(index), new NumaId(index)));
      for (Junction.Kind kind : Junction.Kind.values()) {
        candidates.add(new Junction(kind, index, false));
        candidates.add(new Junction(kind, index, true));
      }
      for (Vertex candidate : candidates) {
        if (candidate.toString().equals(name.group())) {
          return candidate;
        }
      }
    }
    throw json.error("must be the name of a vertex, such as GPU0");
  }

  static JsonObject write(Link link) {
    return new JsonObject()
        .put("a", link.a())
        .put("b", link.b())
        .put("kind", link.kind())
        .put("count", link.count())
        .put("gigabytesPerSecond", link.gigabytesPerSecond())
        .put("bandwidthAssumed", link.bandwidthAssumed())
        .put("bandwidthMeasured", link.bandwidthMeasured())
        .put("healthPercent", link.healthPercent())
        .put("inferred", link.inferred());
  }

  static Link link(JsonValue json) throws InputException {
    Link link =
        Link.of(
                vertex(json.get("a")),
                vertex(json.get("b")),
                json.get("kind").constant(Link.Kind.class),
                json.get("count").optional(JsonValue::index).orElse(1),
                json.get("gigabytesPerSecond").number(),
                json.get("bandwidthAssumed").bool(false))
            .withHealth(json.get("healthPercent").optional(JsonValue::index).orElse(100));
    return json.get("bandwidthMeasured").bool(false)
        ? link.withMeasured(link.gigabytesPerSecond())
        : link;
  }
}
