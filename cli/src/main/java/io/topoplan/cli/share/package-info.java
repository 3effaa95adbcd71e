/** Who has which GPUs of a machine that several people use, and taking some. */
@NullMarked
package io.topoplan.cli.share;

import org.jspecify.annotations.NullMarked;
