package io.topoplan.bench;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** The two ways in which things are timed: by JMH, and whole calls of milliseconds by the clock. */
final class Timing {
  private static final long WARM_UP_NANOS = 1_500_000_000;

  private Timing() {}

  /**
   * Returns each benchmark's median microseconds, by its method's name, a space and its parameter.
   */
  static Map<String, Double> jmh(Class<?> benchmarks, int warmUps) throws RunnerException {
    Map<String, Double> micros = new HashMap<>();
    for (RunResult result :
        new Runner(
                new OptionsBuilder()
                    .include(benchmarks.getName())
                    .mode(Mode.AverageTime)
                    .timeUnit(TimeUnit.MICROSECONDS)
                    .forks(1)
                    .warmupIterations(warmUps)
                    .warmupTime(TimeValue.milliseconds(400))
                    .measurementIterations(5)
                    .measurementTime(TimeValue.milliseconds(200))
                    .shouldFailOnError(true)
                    .verbosity(VerboseMode.SILENT)
                    .build())
            .run()) {
      micros.put(
          result.getPrimaryResult().getLabel() + " " + result.getParams().getParam("work"),
          result.getPrimaryResult().getStatistics().getPercentile(50));
    }
    return micros;
  }

  /** Returns the median milliseconds of five calls, after some that are not counted. */
  static double warmMillis(Runnable call) {
    for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP_NANOS; ) {
      call.run();
    }
    return Stream.generate(() -> millis(call)).limit(5).sorted().toList().get(2);
  }

  static double millis(Runnable call) {
    long start = System.nanoTime();
    call.run();
    return (System.nanoTime() - start) / 1e6;
  }

  static double allocatedMegabytes(Runnable call) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    long before = threads.getCurrentThreadAllocatedBytes();
    call.run();
    return (threads.getCurrentThreadAllocatedBytes() - before) / 1e6;
  }
}
