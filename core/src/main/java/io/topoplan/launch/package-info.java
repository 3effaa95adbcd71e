/**
 * A plan in each launcher's own syntax and numbering. Start at {@link io.topoplan.launch.Launch}.
 */
@NullMarked
package io.topoplan.launch;

import org.jspecify.annotations.NullMarked;
