/** The stored formats. Every later release reads what this one writes. See docs/formats.md. */
@NullMarked
package io.topoplan.json;

import org.jspecify.annotations.NullMarked;
