/** One codec for each stored format, with the records that only it stores. */
@NullMarked
package io.topoplan.json.internal;

import org.jspecify.annotations.NullMarked;
