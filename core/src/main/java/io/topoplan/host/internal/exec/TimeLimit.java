package io.topoplan.host.internal.exec;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs work that a hung driver can block for ever, and that no interrupt would then wake. */
public record TimeLimit(Duration duration) {
  /** The work failed or took too long. The message says which, as a clause. */
  public static final class Failure extends Exception {
    private static final long serialVersionUID = 1;

    public final boolean hung;

    Failure(String message, boolean hung) {
      super(message);
      this.hung = hung;
    }
  }

  public <T> T call(String what, Callable<T> work) throws Failure {
    FutureTask<T> task = new FutureTask<>(work);
    Thread thread = new Thread(task, "topoplan: " + what);
    thread.setDaemon(true);
    thread.start();
    try {
      return task.get(duration.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      task.cancel(true);
      throw new Failure(
          what
              + " did not answer within "
              + BigDecimal.valueOf(duration.toMillis(), 3).stripTrailingZeros().toPlainString()
              + " s",
          true);
    } catch (InterruptedException e) {
      task.cancel(true);
      Thread.currentThread().interrupt();
      throw new Failure(what + " was interrupted", true);
    } catch (ExecutionException e) {
      throw new Failure(what + " failed: " + requireNonNull(e.getCause()).getMessage(), false);
    }
  }
}
