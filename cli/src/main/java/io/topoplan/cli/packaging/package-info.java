/** Programs that the build and the launcher script run. */
@NullMarked
package io.topoplan.cli.packaging;

import org.jspecify.annotations.NullMarked;
