/** Decides which hosts a job gets, and how many ranks each. A new constraint on hosts goes here. */
@NullMarked
package io.topoplan.plan.internal.hosts;

import org.jspecify.annotations.NullMarked;
