/** Keeps a scheduler's books, and answers the questions that need them: repair and preemption. */
@NullMarked
package io.topoplan.plan.internal.state;

import org.jspecify.annotations.NullMarked;
