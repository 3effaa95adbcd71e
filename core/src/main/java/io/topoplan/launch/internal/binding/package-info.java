/** What each rank of a plan is bound to, in terms that no launcher owns. */
@NullMarked
package io.topoplan.launch.internal.binding;

import org.jspecify.annotations.NullMarked;
