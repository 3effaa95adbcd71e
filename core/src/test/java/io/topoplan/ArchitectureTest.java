package io.topoplan;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.equivalentTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMethod;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.topoplan.audit.Level;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses CORE =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.topoplan");

  private static final Map<String, String> MAY_USE =
      Map.ofEntries(
          entry("internal", ""),
          entry("input", ""),
          entry("model", "input"),
          entry("plan", "input model"),
          entry("slurm", "input model"),
          entry("launch", "input model plan slurm"),
          entry("json", "input model plan"),
          entry("read", "input model plan slurm json"),
          entry("audit", "input model plan slurm launch json read"),
          entry("render", "model plan audit"),
          entry("host", "input model json read slurm launch"));

  @Test
  void dependenciesPointOneWay() {
    for (JavaClass from : CORE) {
      assertThat(MAY_USE).containsKey(layer(from));
      List<String> allowed =
          List.of((layer(from) + " internal " + MAY_USE.get(layer(from))).split(" "));
      from.getDirectDependenciesFromSelf().stream()
          .filter(
              dependency -> dependency.getTargetClass().getPackageName().startsWith("io.topoplan"))
          .forEach(
              dependency ->
                  assertThat(layer(dependency.getTargetClass()))
                      .as(dependency.getDescription())
                      .isIn(allowed));
    }
  }

  private static String layer(JavaClass type) {
    return type.getPackageName().split("\\.")[2];
  }

  @Test
  void packagesHaveNoCycles() {
    // Rules state their levels in the API's own enum, and internals may use their package's values.
    slices()
        .matching("io.topoplan.(**)")
        .should()
        .beFreeOfCycles()
        .ignoreDependency(resideInAPackage("..audit.internal.rules.."), equivalentTo(Level.class))
        .ignoreDependency(resideInAPackage("..audit.internal.report"), resideInAPackage("..audit"))
        .ignoreDependency(resideInAPackage("..input.internal"), resideInAPackage("..input"))
        .ignoreDependency(resideInAPackage("..slurm.internal.."), resideInAPackage("..slurm"))
        .ignoreDependency(resideInAPackage("..model.internal.."), resideInAPackage("..model"))
        .ignoreDependency(resideInAPackage("..plan.internal.."), resideInAPackage("..plan"))
        .ignoreDependency(resideInAPackage("..launch.internal.."), resideInAPackage("..launch"))
        .ignoreDependency(resideInAPackage("..host.internal.."), resideInAPackage("..host"))
        .check(CORE);
  }

  /** The internals that other packages may use, by who may. Those of input and model serve all. */
  private static final Map<String, String> SHARED_INTERNALS =
      Map.of(
          "json.internal",
          "read host audit",
          "launch.internal.env",
          "host audit",
          "launch.internal.binding",
          "audit",
          "slurm.internal",
          "launch audit",
          "slurm.internal.node",
          "audit",
          "slurm.internal.parse",
          "audit",
          "read.internal.source",
          "host audit",
          "read.internal",
          "host");

  @Test
  void aPackageKeepsItsInternalsToItself() {
    assertThat(CORE.stream().flatMap(from -> from.getDirectDependenciesFromSelf().stream()))
        .filteredOn(
            use ->
                use.getTargetClass()
                    .getPackageName()
                    .matches("io\\.topoplan\\.(?!input|model)\\w+\\.internal.*"))
        .filteredOn(use -> !layer(use.getOriginClass()).equals(layer(use.getTargetClass())))
        .isNotEmpty()
        .filteredOn(
            use ->
                !mayUseInternal(
                    layer(use.getOriginClass()),
                    use.getTargetClass().getPackageName().substring("io.topoplan.".length())))
        .isEmpty();
  }

  private static boolean mayUseInternal(String user, String internal) {
    // A capture is written and checked with the readers' own file trees and merger.
    String key = user.equals("host") && internal.startsWith("read.") ? "read.internal" : internal;
    return List.of(SHARED_INTERNALS.getOrDefault(key, "").split(" ")).contains(user);
  }

  @Test
  void onlyTheHostPackageTouchesTheProcess() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.topoplan.host..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("com.sun.jna..")
        .orShould()
        .dependOnClassesThat()
        .belongToAnyOf(Thread.class, ProcessBuilder.class, Runtime.class)
        .orShould()
        .callMethod(System.class, "getenv", String.class)
        .orShould()
        .callMethod(System.class, "getenv")
        .check(CORE);
  }

  @Test
  void theLibraryNeitherPrintsNorExits() {
    noClasses()
        .should()
        .accessField(System.class, "out")
        .orShould()
        .accessField(System.class, "err")
        .orShould()
        .callMethod(System.class, "exit", int.class)
        .check(CORE);
  }

  @Test
  void publicSignaturesShowOnlyJdkAndTopoplanTypesAndTheGraph() {
    List<JavaMethod> api =
        CORE.stream()
            .filter(
                type ->
                    type.getModifiers().contains(JavaModifier.PUBLIC)
                        && !type.getPackageName().matches(".*(internal|render).*"))
            .flatMap(type -> type.getMethods().stream())
            .filter(method -> method.getModifiers().contains(JavaModifier.PUBLIC))
            .toList();

    assertThat(
            api.stream()
                .flatMap(method -> method.getAllInvolvedRawTypes().stream())
                .filter(type -> !type.isPrimitive())
                .map(JavaClass::getName))
        .isNotEmpty()
        .allMatch(
            name ->
                name.matches(
                    "java\\..*|io\\.topoplan\\.(?!internal)\\w+\\.[\\w$]+|org\\.jgrapht\\.Graph"));
  }
}
