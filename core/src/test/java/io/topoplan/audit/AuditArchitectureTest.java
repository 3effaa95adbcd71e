package io.topoplan.audit;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

/** Holds the audit to its stages: sources, facts, one join, and rules that see only facts. */
class AuditArchitectureTest {
  private static final JavaClasses AUDIT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("io.topoplan.audit");

  @Test
  void eachStageIsUsedOnlyByLaterOnes() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .layer("api")
        .definedBy("io.topoplan.audit")
        .layer("source")
        .definedBy("..audit.internal.source..")
        .layer("facts")
        .definedBy("..audit.internal.facts")
        .layer("join")
        .definedBy("..audit.internal.join")
        .layer("rules")
        .definedBy("..audit.internal.rules..")
        .layer("report")
        .definedBy("..audit.internal.report")
        .layer("policy")
        .definedBy("..audit.internal")
        .whereLayer("policy")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("source")
        .mayOnlyBeAccessedByLayers("join", "api")
        .whereLayer("join")
        .mayOnlyBeAccessedByLayers("api")
        .whereLayer("rules")
        .mayOnlyBeAccessedByLayers("api")
        .whereLayer("report")
        .mayOnlyBeAccessedByLayers("api")
        .whereLayer("api")
        .mayOnlyBeAccessedByLayers("rules", "report", "policy")
        .whereLayer("facts")
        .mayNotAccessAnyLayer()
        .ensureAllClassesAreContainedInArchitecture()
        .check(AUDIT);
  }

  @Test
  void rulesFactsAndReportsKnowNoParser() {
    noClasses()
        .that()
        .resideInAnyPackage("..internal.rules..", "..internal.facts", "..internal.report")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "io\\.topoplan\\.(read\\..*|.*\\.parse\\..*|json\\..*Codec|input\\.Source|input\\.internal\\.(?!SourceLine).*)")
        .check(AUDIT);
  }

  @Test
  void nothingInternalKnowsTheBuilder() {
    classes()
        .that()
        .belongToAnyOf(Audit.class)
        .should()
        .onlyHaveDependentClassesThat()
        .belongToAnyOf(Audit.class)
        .check(AUDIT);
  }

  @Test
  void factsHaveOnlyFinalFields() {
    fields()
        .that()
        .areDeclaredInClassesThat()
        .haveNameMatching(".*\\.internal\\.facts\\.(?!.*Builder$).*")
        .should()
        .beFinal()
        .check(AUDIT);
  }
}
