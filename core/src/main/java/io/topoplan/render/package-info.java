/**
 * Topologies and plans for people to read. Wording and layout may change; parse the JSON instead.
 */
@NullMarked
package io.topoplan.render;

import org.jspecify.annotations.NullMarked;
