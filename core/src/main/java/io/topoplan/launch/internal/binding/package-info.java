/** What each rank is bound to, in no launcher's spelling. */
@NullMarked
package io.topoplan.launch.internal.binding;

import org.jspecify.annotations.NullMarked;
