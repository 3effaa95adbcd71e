/** Pictures of nodes, clusters and plans. */
@NullMarked
package io.topoplan.render.svg;

import org.jspecify.annotations.NullMarked;
