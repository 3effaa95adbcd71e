/**
 * Everything that touches the machine that this runs on. Start at {@link io.topoplan.host.Host}.
 */
@NullMarked
package io.topoplan.host;

import org.jspecify.annotations.NullMarked;
