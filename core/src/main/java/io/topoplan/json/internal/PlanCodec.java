package io.topoplan.json.internal;

import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.plan.Compromise;
import io.topoplan.plan.Goal;
import io.topoplan.plan.Mapping;
import io.topoplan.plan.MigId;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Prediction;
import io.topoplan.plan.Rank;
import java.util.List;

/** Writes and reads {@code topoplan/plan/1}. */
public final class PlanCodec {
  private static final String SCHEMA = "topoplan/plan/1";

  private PlanCodec() {}

  public static String write(Plan plan) {
    JsonObject json =
        new JsonObject()
            .put("schema", SCHEMA)
            .put("goal", plan.goal())
            .put("optimal", plan.optimal())
            .put("prediction", plan.prediction().map(PlanCodec::write))
            .put("ranks", plan.ranks(), PlanCodec::write)
            .put("weakestLink", plan.weakestLink().map(CommonCodec::write))
            .put("weakestLinkOfFirstGpus", plan.weakestLinkOfFirstGpus().map(CommonCodec::write));
    plan.mapping().ifPresent(mapping -> json.put("mapping", write(mapping)));
    return json.put("reasons", plan.reasons())
        .put(
            "compromises",
            plan.compromises(),
            each ->
                new JsonObject()
                    .put("rule", each.rule())
                    .put("ranks", each.ranks())
                    .put("text", each.text()))
        .put("assumptions", plan.assumptions(), CommonCodec::write)
        .toDocument();
  }

  private static JsonObject write(Prediction prediction) {
    return new JsonObject()
        .put("busGigabytesPerSecond", prediction.busGigabytesPerSecond())
        .put("low", prediction.low())
        .put("high", prediction.high())
        .put("bottleneck", prediction.bottleneck())
        .put("host", prediction.host())
        .put("ofFirstFreeGpus", prediction.ofFirstFreeGpus())
        .put("assumptions", prediction.assumptions(), CommonCodec::write)
        .put("links", prediction.links(), CommonCodec::write);
  }

  private static JsonObject write(Mapping mapping) {
    return new JsonObject()
        .put("traffic", mapping.traffic())
        .put("optimal", mapping.optimal())
        .put("planned", write(mapping.planned()))
        .put("blockOrder", write(mapping.blockOrder()));
  }

  private static JsonObject write(Mapping.Locality locality) {
    return new JsonObject()
        .put("onFabric", locality.onFabric())
        .put("inNode", locality.inNode())
        .put("underOneSwitch", locality.underOneSwitch())
        .put("meanCost", locality.meanCost());
  }

  static JsonObject write(Rank rank) {
    JsonObject json =
        new JsonObject()
            .put("rank", rank.rank())
            .put("node", rank.node())
            .put("localRank", rank.localRank())
            .put("gpus", rank.gpus(), GpuId::index);
    if (!rank.gpuUuids().isEmpty()) {
      json.put("gpuUuids", rank.gpuUuids());
    }
    rank.migInstance().ifPresent(instance -> json.put("migInstance", instance.index()));
    rank.migUuid().ifPresent(uuid -> json.put("migUuid", uuid));
    rank.memoryBytes().ifPresent(bytes -> json.put("memoryBytes", bytes));
    return json.put("cpus", rank.cpus())
        .put("numaNodes", rank.numaNodes(), NumaId::index)
        .put("nics", rank.nics());
  }

  public static Plan read(Source source) throws InputException {
    JsonValue json = JsonValue.parse(source.name(), source.text());
    json.checkSchema(SCHEMA);
    return json.get("ranks")
        .as(ranks -> Plan.builder(ranks.list(PlanCodec::rank)))
        .goal(json.get("goal").optional(goal -> goal.constant(Goal.class)).orElse(Goal.COLLECTIVE))
        .optimal(json.get("optimal").bool(false))
        .weakestLink(json.get("weakestLink").orNull(CommonCodec::path))
        .weakestLinkOfFirstGpus(json.get("weakestLinkOfFirstGpus").orNull(CommonCodec::path))
        .prediction(json.get("prediction").orNull(PlanCodec::prediction))
        .mapping(json.get("mapping").orNull(PlanCodec::mapping))
        .reasons(json.get("reasons").list(JsonValue::string))
        .compromises(json.get("compromises").list(PlanCodec::compromise))
        .assumptions(json.get("assumptions").list(CommonCodec::assumption))
        .build();
  }

  private static Prediction prediction(JsonValue json) throws InputException {
    return Prediction.builder(
            json.get("busGigabytesPerSecond").number(),
            json.get("low").number(),
            json.get("high").number(),
            json.get("bottleneck").string())
        .host(json.get("host").orNull(JsonValue::string))
        .ofFirstFreeGpus(json.get("ofFirstFreeGpus").orNull(JsonValue::number))
        .assumptions(json.get("assumptions").list(CommonCodec::assumption))
        .links(json.get("links").list(CommonCodec::link))
        .build();
  }

  private static Mapping mapping(JsonValue json) throws InputException {
    return Mapping.of(
        json.get("traffic").string(),
        locality(json.get("planned")),
        locality(json.get("blockOrder")),
        json.get("optimal").bool(false));
  }

  private static Mapping.Locality locality(JsonValue json) throws InputException {
    return Mapping.Locality.of(
        json.get("onFabric").number(),
        json.get("inNode").number(),
        json.get("underOneSwitch").number(),
        json.get("meanCost").number());
  }

  private static int rankNumber(JsonValue json) throws InputException {
    return Ints.checkedCast(json.wholeNumber());
  }

  static Rank rank(JsonValue json) throws InputException {
    List<GpuId> gpus = json.get("gpus").list(gpu -> new GpuId(gpu.index()));
    return Rank.builder(rankNumber(json.get("rank")))
        .node(json.get("node").orNull(JsonValue::string))
        .localRank(json.get("localRank").index())
        .gpus(gpus)
        .migInstance(
            json.get("migInstance")
                .orNull(
                    index -> new MigId(gpus.isEmpty() ? new GpuId(0) : gpus.get(0), index.index())))
        .migUuid(json.get("migUuid").orNull(JsonValue::string))
        .memoryBytes(json.get("memoryBytes").orNull(JsonValue::wholeNumber))
        .gpuUuids(json.get("gpuUuids").list(JsonValue::string))
        .cpus(json.get("cpus").orNull(JsonValue::cpus))
        .numaNodes(json.get("numaNodes").list(CommonCodec::numaId))
        .nics(json.get("nics").list(JsonValue::string))
        .build();
  }

  private static Compromise compromise(JsonValue json) throws InputException {
    return Compromise.of(
        json.get("rule").string(),
        json.get("ranks").list(PlanCodec::rankNumber),
        json.get("text").string());
  }
}
