/** What follows from a network's links: levels, groups of hosts, rails and the merged tree. */
@NullMarked
package io.topoplan.model.internal.network;

import org.jspecify.annotations.NullMarked;
