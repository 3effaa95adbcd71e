/** The command line: it parses arguments, calls the public API and prints. Not API itself. */
@NullMarked
package io.topoplan.cli;

import org.jspecify.annotations.NullMarked;
