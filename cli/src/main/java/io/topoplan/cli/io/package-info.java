/** The terminal, progress reports, and files that are written whole or not at all. */
@NullMarked
package io.topoplan.cli.io;

import org.jspecify.annotations.NullMarked;
