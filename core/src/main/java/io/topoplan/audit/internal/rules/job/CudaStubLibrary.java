package io.topoplan.audit.internal.rules.job;

import io.topoplan.audit.internal.facts.Evidence;
import io.topoplan.audit.internal.rules.Fix;
import io.topoplan.audit.internal.rules.Verdict;

/** NCCL found CUDA's link-time stub where it needs the driver. */
public final class CudaStubLibrary {
  private CudaStubLibrary() {}

  public static void check(Evidence evidence, Verdict verdict) {
    if (verdict.checks(!evidence.log().isEmpty()) && evidence.log().stubDriver().isPresent()) {
      verdict
          .fire(
              "NCCL's calls reach a stub and not the CUDA driver. This is no fault of placement.",
              Fix.of(
                  "See whether a stubs folder is on the library path, and take it off. If none is,"
                      + " suspect how the NCCL package was built, and try NVIDIA's own.",
                  "{ echo \"$LD_LIBRARY_PATH\" | tr : '\\n'; /sbin/ldconfig -p; } | grep stubs"))
          .quoting(evidence.log().stubDriver().get());
    }
  }
}
