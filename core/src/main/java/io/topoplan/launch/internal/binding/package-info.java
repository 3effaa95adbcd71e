/** What each rank is bound to, independent of any launcher. */
@NullMarked
package io.topoplan.launch.internal.binding;

import org.jspecify.annotations.NullMarked;
