package io.topoplan.host.internal.exec;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs work on a daemon thread, since a hung driver can block it for ever, even if interrupted. */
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

  /** Returns the work's result. {@code what} names the work in a failure's message. */
  public <T> T call(String what, Callable<T> work) throws Failure {
    FutureTask<T> task = new FutureTask<>(work);
    Thread thread = new Thread(task, "topoplan: " + what);
    thread.setDaemon(true);
    thread.start();
    try {
      return task.get(duration.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      task.cancel(true);
      String seconds =
          BigDecimal.valueOf(duration.toMillis(), 3).stripTrailingZeros().toPlainString();
      throw new Failure(what + " did not answer within " + seconds + " s", true);
    } catch (InterruptedException e) {
      task.cancel(true);
      Thread.currentThread().interrupt();
      throw new Failure(what + " was interrupted", true);
    } catch (ExecutionException e) {
      throw new Failure(what + " failed: " + requireNonNull(e.getCause()).getMessage(), false);
    }
  }
}
