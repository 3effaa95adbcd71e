/** Groups of options that several commands share. */
@NullMarked
package io.topoplan.cli.option;

import org.jspecify.annotations.NullMarked;
