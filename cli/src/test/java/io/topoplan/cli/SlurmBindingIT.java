package io.topoplan.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Real Slurm binds GPUs to tasks in each of its ways, and each rank then says which GPU is its own.
 */
@Tag("slurm")
@ParameterizedClass
@MethodSource("io.topoplan.cli.SlurmRig#releases")
class SlurmBindingIT {
  private static final List<String> STARTS =
      List.of("srun %s", "salloc -Q %s srun", "batch %s", "salloc -Q %s srun --gpu-bind=none");

  /** A task starts in the root of its release, which has no Java. Process 1 has the real one. */
  private static final String TASK =
      """
      report='echo "got $0 $(echo $CUDA_VISIBLE_DEVICES | cut -d, -f$((TOPOPLAN_DEVICE + 1)))"'
      [ -n "${ESCAPED:-}" ] || exec /usr/sbin/chroot /proc/1/root env -C "$PWD" ESCAPED=1 PATH="$REAL_PATH" sh task.sh "$@"
      "$TOPOPLAN" run links.txt -- sh -c "$report" run
      [ $# -eq 0 ] || sh "$1" sh -c "$report" wrapper
      """;

  private static final String PREAMBLE =
      """
      export REAL_PATH=$PATH TOPOPLAN=%s/cli/target/bin/topoplan JAVA_HOME=%s
      batch() {
        local options=("${@:1:$# - 3}")
        sbatch -Q -o out "${options[@]}" --wrap "srun ${*: -3}"
        while [[ $(squeue -h) ]]; do sleep 0.1; done
        cat out
      }
      """
          .formatted(Run.ROOT, System.getProperty("java.home"));

  @Parameter String release;
  @TempDir Path folder;

  /**
   * Returns the GPUs that the ranks of each command got, through {@code run} and through the
   * wrapper.
   */
  private Map<String, String> gpusOf(List<String> commands) throws Exception {
    SlurmRig rig =
        SlurmRig.synthetic(
                folder,
                release,
                "pack:2 [numa] core:8 pu:1",
                List.of(0, 0, 1, 1),
                List.of(0, 1, 2, 3))
            .generate();
    String links =
        Files.writeString(
                folder.resolve("links.txt"),
                "GPU0 GPU1 GPU2 GPU3\n"
                    + "GPU0 X PIX SYS SYS\n"
                    + "GPU1 PIX X SYS SYS\n"
                    + "GPU2 SYS SYS X PIX\n"
                    + "GPU3 SYS SYS PIX X\n")
            .toString();
    Files.writeString(folder.resolve("own.sh"), Run.of("plan", links, "--format=wrapper").out());
    Files.writeString(
        folder.resolve("shared.sh"),
        Run.of("plan", links, "--ranks-per-gpu=2", "--format=wrapper").out());
    Files.writeString(folder.resolve("task.sh"), TASK);

    String output =
        rig.inSlurm(
            commands.stream()
                .map(command -> "echo '== " + command + "'; " + command + "\n")
                .collect(joining("", PREAMBLE, "true\n")));

    Map<String, String> gpus = new LinkedHashMap<>();
    for (String part : Iterables.skip(Splitter.on("== ").split(output), 1)) {
      Function<String, String> through =
          tool ->
              part.lines()
                  .filter(line -> line.startsWith("got " + tool))
                  .map(line -> line.substring(line.length() - 1))
                  .sorted()
                  .collect(joining());
      gpus.put(part, (through.apply("run") + " " + through.apply("wrapper")).strip());
    }
    assertThat(gpus).hasSameSizeAs(commands);
    return gpus;
  }

  @Test
  void everyRankGetsAGpuOfItsOwn() throws Exception {
    List<String> requests =
        List.of(
            "-n4 --gres=gpu:4",
            "-n4 --gpus=4",
            "-n4 --gpus-per-task=1",
            "--gpus=4 --ntasks-per-gpu=1",
            "-n4 --gres=gpu:4 --gpu-bind=single:1",
            "-n4 --gres=gpu:4 --gpu-bind=closest",
            "-n4 --gres=gpu:4 --gpu-bind=map_gpu:3,2,1,0");

    Map<String, String> gpus =
        gpusOf(
            requests.stream()
                .flatMap(
                    request ->
                        STARTS.stream()
                            .map(start -> start.formatted(request) + " sh task.sh own.sh"))
                .toList());

    assertThat(Maps.filterValues(gpus, got -> !got.equals("0123 0123"))).isEmpty();
  }

  @Test
  void ranksShareGpusAsWasAsked() throws Exception {
    Map<String, String> gpus =
        gpusOf(
            STARTS.stream()
                .limit(3)
                .map(
                    start ->
                        start.formatted("--gpus=4 --ntasks-per-gpu=2") + " sh task.sh shared.sh")
                .toList());

    assertThat(Maps.filterValues(gpus, got -> !got.equals("00112233 00112233"))).isEmpty();
  }

  @Test
  void aJobBesideAnotherKeepsToItsOwnGpus() throws Exception {
    Map<String, String> gpus =
        gpusOf(
            List.of(
                "salloc -Q --no-shell --gres=gpu:2 -c2",
                "srun -n2 --gres=gpu:2 sh task.sh",
                "srun -n2 --gpus-per-task=1 sh task.sh",
                "salloc -Q -n2 --gpus-per-task=1 srun --gpu-bind=none sh task.sh"));

    assertThat(gpus.values()).as("%s", gpus).containsExactly("", "23", "23", "23");
  }
}
