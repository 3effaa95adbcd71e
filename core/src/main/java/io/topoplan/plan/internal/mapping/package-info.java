/** Maps ranks to slots so that traffic times cost is least. It knows nothing of GPUs. */
@NullMarked
package io.topoplan.plan.internal.mapping;

import org.jspecify.annotations.NullMarked;
