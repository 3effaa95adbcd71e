package io.topoplan.json;

import com.google.common.primitives.Ints;
import io.topoplan.input.InputException;
import io.topoplan.input.Source;
import io.topoplan.json.internal.JsonObject;
import io.topoplan.json.internal.JsonValue;
import io.topoplan.model.GpuId;
import io.topoplan.model.NumaId;
import io.topoplan.plan.Compromise;
import io.topoplan.plan.Goal;
import io.topoplan.plan.Mapping;
import io.topoplan.plan.Plan;
import io.topoplan.plan.Rank;

/** A plan as JSON, in the schema {@code topoplan/plan/1}. Nothing is lost either way. */
public final class PlanJson {
  private static final String SCHEMA = "topoplan/plan/1";

  private PlanJson() {}

  /** Returns the document. The same plan always gives the same text. */
  public static String write(Plan plan) {
    JsonObject json =
        new JsonObject()
            .put("schema", SCHEMA)
            .put("goal", plan.goal())
            .put("optimal", plan.optimal())
            .put("ranks", plan.ranks(), PlanJson::write)
            .put("weakestLink", plan.weakestLink().map(SharedJson::write))
            .put("weakestLinkOfFirstGpus", plan.weakestLinkOfFirstGpus().map(SharedJson::write));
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
        .put("assumptions", plan.assumptions(), SharedJson::write)
        .toDocument();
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

  private static JsonObject write(Rank rank) {
    JsonObject json =
        new JsonObject()
            .put("rank", rank.rank())
            .put("node", rank.node())
            .put("localRank", rank.localRank())
            .put("gpus", rank.gpus(), GpuId::index);
    if (!rank.gpuUuids().isEmpty()) {
      json.put("gpuUuids", rank.gpuUuids());
    }
    return json.put("cpus", rank.cpus())
        .put("numaNodes", rank.numaNodes(), NumaId::index)
        .put("nics", rank.nics());
  }

  /**
   * Reads a document. Fields that this release does not know are ignored.
   *
   * @throws InputException if it is not a plan
   */
  public static Plan read(Source source) throws InputException {
    JsonValue json = JsonValue.parse(source.name(), source.text());
    json.checkSchema(SCHEMA);
    return json.get("ranks")
        .as(ranks -> Plan.builder(ranks.list(PlanJson::rank)))
        .goal(json.get("goal").optional(goal -> goal.constant(Goal.class)).orElse(Goal.COLLECTIVE))
        .optimal(json.get("optimal").bool(false))
        .weakestLink(json.get("weakestLink").orNull(SharedJson::path))
        .weakestLinkOfFirstGpus(json.get("weakestLinkOfFirstGpus").orNull(SharedJson::path))
        .mapping(json.get("mapping").orNull(PlanJson::mapping))
        .reasons(json.get("reasons").list(JsonValue::string))
        .compromises(json.get("compromises").list(PlanJson::compromise))
        .assumptions(json.get("assumptions").list(SharedJson::assumption))
        .build();
  }

  private static Mapping mapping(JsonValue json) throws InputException {
    return new Mapping(
        json.get("traffic").string(),
        locality(json.get("planned")),
        locality(json.get("blockOrder")),
        json.get("optimal").bool(false));
  }

  private static Mapping.Locality locality(JsonValue json) throws InputException {
    return new Mapping.Locality(
        json.get("onFabric").number(),
        json.get("inNode").number(),
        json.get("underOneSwitch").number(),
        json.get("meanCost").number());
  }

  private static int rankNumber(JsonValue json) throws InputException {
    return Ints.checkedCast(json.wholeNumber());
  }

  private static Rank rank(JsonValue json) throws InputException {
    return Rank.builder(rankNumber(json.get("rank")))
        .node(json.get("node").orNull(JsonValue::string))
        .localRank(json.get("localRank").index())
        .gpus(json.get("gpus").list(gpu -> new GpuId(gpu.index())))
        .gpuUuids(json.get("gpuUuids").list(JsonValue::string))
        .cpus(json.get("cpus").orNull(JsonValue::cpus))
        .numaNodes(json.get("numaNodes").list(SharedJson::numaId))
        .nics(json.get("nics").list(JsonValue::string))
        .build();
  }

  private static Compromise compromise(JsonValue json) throws InputException {
    return new Compromise(
        json.get("rule").string(),
        json.get("ranks").list(PlanJson::rankNumber),
        json.get("text").string());
  }
}
