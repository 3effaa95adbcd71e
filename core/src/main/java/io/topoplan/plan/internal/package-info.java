/** Maps ranks to places so that traffic times cost is least. It knows nothing of GPUs. */
@NullMarked
package io.topoplan.plan.internal;

import org.jspecify.annotations.NullMarked;
