/** The engine behind both planners. Start at {@link io.topoplan.plan.internal.PlanEngine}. */
@NullMarked
package io.topoplan.plan.internal;

import org.jspecify.annotations.NullMarked;
