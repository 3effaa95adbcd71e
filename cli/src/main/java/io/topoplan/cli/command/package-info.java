/** One class for each subcommand. */
@NullMarked
package io.topoplan.cli.command;

import org.jspecify.annotations.NullMarked;
